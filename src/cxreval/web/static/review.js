// Reviewing without a mouse, and the rows of the reference's editor.
const form = document.querySelector(".reviewing");
const editor = form.querySelector("[data-editor]");
const FIELD = "input:not([type=hidden]), textarea, select, [data-add]";

function edited() {
  form.elements.correct.checked = true;
  form.dispatchEvent(new Event("edited"));
}

function enter(part) {
  part.querySelector(FIELD).focus();
}

document.addEventListener("keydown", (event) => {
  // While an input method is composing, these keys are its own.
  if (event.isComposing) return;
  if (event.key === "Escape") document.activeElement.blur();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.querySelector(".primary")?.click();
  // Enter in a one-line field would save a correction that is half made.
  else if (event.key === "Enter" && event.target.matches(".reviewing input")) event.preventDefault();
});

// After a click with the mouse, the keys go on working.
form.addEventListener("click", ({ target }) => {
  if (target.matches("[type=radio]:not(:focus-visible)")) target.blur();
});

// An arrow key pressed by mistake must not cost a correction.
let saved = false;
form.addEventListener("htmx:beforeOnLoad", ({ target, detail }) => {
  if (target === form) saved = detail.xhr.status < 400;
});
addEventListener("beforeunload", (event) => {
  if (form.elements.correct?.checked && !saved) event.preventDefault();
});

for (const hint of form.querySelectorAll("[data-focus]")) {
  hint.addEventListener("click", () => enter(hint.closest("label, [data-opens]")));
}
for (const part of form.querySelectorAll("details[data-opens]")) {
  part.querySelector("summary").addEventListener("click", (event) => {
    event.preventDefault();
    part.open = !part.open;
    if (part.open) enter(part);
  });
}

editor?.addEventListener("input", ({ target }) => target.name === "correct" || edited());
editor?.addEventListener("click", ({ target }) => {
  if (target.closest("[data-remove]")) {
    target.closest("fieldset").remove();
    edited();
  } else if (target.closest("[data-add]")) {
    const blank = editor.querySelector("template");
    editor.closest("details")?.setAttribute("open", "");
    blank.before(blank.content.cloneNode(true));
    enter(blank.previousElementSibling);
  }
});
