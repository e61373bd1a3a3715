// The controls of the Explore page, read as the fields of its address.

export const form = document.querySelector("#explore");

const defaults = JSON.parse(form.dataset.defaults);
const cropper = form.querySelector("#cropper");
const DRAG_PIXELS = 6;

const controlsOf = (name) => [...form.querySelectorAll(`[data-setting="${name}"]`)];
const numberIn = (input) => (input.value === "" ? null : Number(input.value));

function setting(name) {
  if (name === "brightness") return form.elements.brightness.value;
  const inputs = controlsOf(name);
  if (inputs.every((input) => input.value === "")) return "nullable" in inputs[0].dataset ? null : defaults[name];
  if (inputs.length > 1) return inputs.map((input) => numberIn(input) ?? Number(input.dataset.blank));
  return inputs[0].type === "text" ? inputs[0].value : numberIn(inputs[0]);
}

const asField = (entries) => (entries.length ? JSON.stringify(Object.fromEntries(entries)) : null);

/** The settings that differ from the defaults, as JSON. */
export function settingsField(valueOf = setting) {
  const entries = Object.keys(defaults).map((name) => [name, valueOf(name)]);
  return asField(entries.filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(defaults[name])));
}

/** The bounds as JSON. Two rows on one column both hold. */
export function boundsField() {
  const bounds = new Map();
  const tightest = (pick, ...limits) => (limits.some(Number.isFinite) ? pick(...limits.filter(Number.isFinite)) : null);
  for (const row of form.querySelectorAll(".bound")) {
    const name = row.querySelector("select").value;
    const [low, high] = [...row.querySelectorAll("input")].map(numberIn);
    const earlier = bounds.get(name) ?? [];
    if ((low ?? high) !== null) bounds.set(name, [tightest(Math.max, low, earlier[0]), tightest(Math.min, high, earlier[1])]);
  }
  return asField([...bounds]);
}

function drawCrop(crop = setting("crop")) {
  const path = crop ? `M${crop[0]} ${crop[1]}H${crop[2]}V${crop[3]}H${crop[0]}z` : "";
  cropper.querySelector(".shade").setAttribute("d", path && `M0 0H1V1H0z${path}`);
  cropper.querySelector(".outline").setAttribute("d", path);
}

function draggedCrop(...ends) {
  const [xs, ys] = [ends.map((end) => end.clientX), ends.map((end) => end.clientY)];
  if ([xs, ys].some(([from, to]) => Math.abs(to - from) < DRAG_PIXELS)) return null;
  const { left, top, width, height } = cropper.getBoundingClientRect();
  const share = (offset, whole) => Number(Math.min(1, Math.max(0, offset / whole)).toFixed(3));
  return [Math.min, Math.max].flatMap((pick) => [share(pick(...xs) - left, width), share(pick(...ys) - top, height)]);
}

cropper.addEventListener("pointerdown", (start) => {
  if (start.button !== 0) return;
  cropper.setPointerCapture(start.pointerId);
  cropper.onpointermove = (event) => drawCrop(draggedCrop(start, event));
  cropper.onpointerup = (event) => {
    const crop = draggedCrop(start, event);
    controlsOf("crop").forEach((input, side) => (input.value = crop?.[side] ?? ""));
    controlsOf("crop")[0].dispatchEvent(new Event("input", { bubbles: true }));
  };
});

cropper.addEventListener("lostpointercapture", () => {
  cropper.onpointermove = cropper.onpointerup = null;
  drawCrop();
});

// In the capture phase, so that a slider and its number agree before anyone reads them.
form.addEventListener(
  "input",
  ({ target }) => {
    const [number, slider] = target.closest(".dial")?.querySelectorAll("input") ?? [];
    if (target === slider) number.value = slider.value;
    if (target === number) slider.value = number.value || (number.dataset.blank ?? defaults[number.dataset.setting]);
    drawCrop();
  },
  true,
);

form.querySelector("#add-bound").addEventListener("click", () => {
  const bounds = form.querySelector("#bounds");
  bounds.append(form.querySelector("#new-bound").content.cloneNode(true));
  bounds.lastElementChild.querySelector("select").focus();
});

drawCrop();
