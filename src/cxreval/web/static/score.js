const form = document.querySelector("form[hx-post='/score']");

form.querySelector("#example").addEventListener("click", () => {
  for (const field of form.querySelectorAll("[data-example]")) field.value = field.dataset.example;
  form.requestSubmit();
});

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
