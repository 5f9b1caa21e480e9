// A form marked data-live is sent as soon as one of its fields changes.
document.addEventListener("change", ({ target }) => {
  if (target.form?.hasAttribute("data-live")) target.form.requestSubmit();
});

// A link or button marked data-key="j ArrowRight" is pressed by any of those keys.
document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input:not([type=checkbox]), textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...document.querySelectorAll("[data-key]")].find((one) =>
    one.dataset.key.split(" ").includes(event.key),
  );
  if (control) {
    event.preventDefault();
    control.click();
  }
});
