// The film viewer, and the reference's marks, which follow the answer under the pointer.
const WINDOW_PER_PIXEL = 0.004;

function viewer(film) {
  const [stage, plate, image, boxes, form] = [".stage", ".plate", "img", ".boxes", "form"].map((part) =>
    film.querySelector(part),
  );
  const { brightness, contrast, invert } = form.elements;
  const zoom = Panzoom(plate, { canvas: true, minScale: 1, maxScale: 16, step: 0.35, cursor: "grab" });

  function show() {
    const [light, range] = [brightness, contrast].map((slider) => 2 ** slider.valueAsNumber);
    image.style.filter = `invert(${+invert.checked}) brightness(${light}) contrast(${range})`;
    // The gold's boxes are drawn on the first film.
    const first = form.querySelector("[name=picture]")?.checked ?? true;
    boxes.toggleAttribute("hidden", !(form.elements.boxes.checked && first));
  }

  function fit() {
    film.querySelector(".missing").hidden = image.naturalWidth > 0;
    plate.hidden = !image.naturalWidth;
    plate.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
  }

  function restore() {
    brightness.value = contrast.value = 0;
    invert.checked = false;
    zoom.reset({ animate: false });
    show();
  }

  const actions = {
    in: () => zoom.zoomIn(),
    out: () => zoom.zoomOut(),
    full: () => (document.fullscreenElement ? document.exitFullscreen() : film.requestFullscreen()),
    restore,
  };
  for (const [name, action] of Object.entries(actions)) form.elements[name].addEventListener("click", action);
  form.addEventListener("input", ({ target }) => {
    if (target.name === "picture") image.src = target.value;
    show();
  });
  // A control that kept the focus would swallow the keys for the next and previous case.
  form.addEventListener("pointerup", ({ target }) => setTimeout(() => target.blur()));

  plate.addEventListener("panzoomchange", ({ detail }) => plate.style.setProperty("--zoom", detail.scale));
  stage.addEventListener("wheel", zoom.zoomWithWheel, { passive: false });
  stage.addEventListener("dblclick", restore);
  stage.addEventListener("contextmenu", (event) => event.preventDefault());
  // The right button windows, as in a PACS viewer, so it must not reach the panning.
  film.addEventListener("pointerdown", (event) => event.button && event.stopPropagation(), true);
  stage.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
    if (buttons !== 2) return;
    contrast.valueAsNumber += WINDOW_PER_PIXEL * movementX;
    brightness.valueAsNumber -= WINDOW_PER_PIXEL * movementY;
    show();
  });

  image.addEventListener("load", fit);
  image.addEventListener("error", fit);
  if (image.complete) fit();
  show();
}

function markFor(number) {
  for (const one of document.querySelectorAll("[data-answer]")) {
    one.classList.toggle("current", one.dataset.answer === number);
  }
  for (const marks of document.querySelectorAll("[data-marked-for]")) {
    marks.classList.toggle("current", marks.dataset.markedFor === number);
  }
}

document.querySelectorAll(".film").forEach(viewer);
for (const answer of document.querySelectorAll("[data-answer]")) {
  for (const event of ["pointermove", "focusin"]) answer.addEventListener(event, () => markFor(answer.dataset.answer));
}
