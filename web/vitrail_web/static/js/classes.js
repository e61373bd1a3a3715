// Drawing a rule's ranges on the scatter plot, and choosing examples.

import { steer } from "./forms.js";

const LEAST_DRAG = 0.01;
const ranges = document.querySelector("#ranges");
const dock = document.querySelector("#chosen");
const chosen = new Set(); // Kept apart from the tiles, which are replaced while workers classify.

function typedRanges() {
  const found = {};
  for (const { dataset, value } of ranges.querySelectorAll("[data-end]")) {
    if (value !== "") (found[dataset.coefficient] ??= {})[dataset.end] = Number(value);
  }
  return found;
}

/** Where a pointer is on the plot, in fractions from its lower left corner. */
function shares(plot, { clientX, clientY }) {
  const { left, bottom, width, height } = plot.getBoundingClientRect();
  return [(clientX - left) / width, (bottom - clientY) / height].map((share) => Math.min(Math.max(share, 0), 1));
}

function dragBox(plot, press) {
  const start = shares(plot, press);
  const spans = (event) => shares(plot, event).map((share, axis) => [share, start[axis]].sort((a, b) => a - b));
  const isBox = (sides) => sides.every(([from, to]) => to - from >= LEAST_DRAG);
  plot.setPointerCapture(press.pointerId);
  plot.onpointermove = (event) => {
    if (!isBox(spans(event))) return;
    const [[left, right], [bottom, top]] = spans(event);
    const box = { x: left, y: 1 - top, width: right - left, height: top - bottom };
    for (const [name, share] of Object.entries(box)) plot.querySelector("rect").setAttribute(name, 100 * share);
  };
  plot.onlostpointercapture = () => (plot.onpointermove = plot.onpointerup = null);
  plot.onpointerup = (event) => isBox(spans(event)) && setRanges(JSON.parse(plot.dataset.axes), spans(event));
}

/** A side that reaches the edge of the plot is left open. */
function setRanges(axes, spans) {
  axes.forEach(([name, low, high], axis) => {
    const value = (share) => (share % 1 ? Number(Math.exp(low + share * (high - low)).toPrecision(3)) : "");
    [ranges.elements[`${name}_min`].value, ranges.elements[`${name}_max`].value] = spans[axis].map(value);
  });
  steer(ranges);
}

function showChosen() {
  for (const box of document.querySelectorAll(".choice input")) box.checked = chosen.has(box.value);
  dock.hidden = chosen.size === 0;
  dock.querySelector("output").textContent = `${chosen.size} selected`;
  dock.querySelector("[data-forget]").hidden = !document.querySelector(".choice :checked ~ .example");
}

if (ranges) {
  document.querySelector("#rule")?.addEventListener("formdata", ({ formData }) => {
    formData.set("ranges", JSON.stringify(typedRanges()));
  });
  ranges.addEventListener("input", () => ranges.checkValidity() && steer(ranges));
  // On a slow connection, people start typing before this script is here.
  if ([...ranges.querySelectorAll("[data-end]")].some((end) => end.value !== end.defaultValue)) steer(ranges);
  document.addEventListener("pointerdown", (event) => {
    const plot = event.target.closest("[data-axes]");
    if (plot) dragBox(plot, event);
  });
}

if (dock) {
  dock.addEventListener("formdata", ({ formData }) => chosen.forEach((id) => formData.append("id", id)));
  dock.addEventListener("reset", () => {
    chosen.clear();
    showChosen();
  });
  document.addEventListener("change", ({ target }) => {
    if (!target.matches(".choice input")) return;
    chosen[target.checked ? "add" : "delete"](target.value);
    showChosen();
  });
  document.addEventListener("regions:swapped", showChosen);
}
