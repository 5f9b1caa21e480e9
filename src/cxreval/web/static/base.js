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

// Times are sent in UTC, and shown in the reader's own zone.
function localise(root) {
  const format = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "short" });
  for (const time of root.querySelectorAll("time")) {
    time.textContent = format.format(new Date(time.dateTime));
  }
}
localise(document);
document.addEventListener("htmx:afterSwap", () => localise(document));

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.querySelector("summary").contains(target)) menu.open = false;
  }
});

// Without this, a run on a server that has stopped would look stuck rather than cut off.
const offline = document.querySelector("#offline");
document.addEventListener("htmx:sendError", () => (offline.hidden = false));
document.addEventListener("htmx:afterOnLoad", () => (offline.hidden = true));
