// Choose a part of the query: drag a box, click an area, or move a box with the keyboard.

import { call } from "./api.js";
import { steer } from "./forms.js";
import { showError } from "./toast.js";

const DRAG_PIXELS = 6;
const LEAST_SIDE = 0.08;
const KEY_STEP = 0.05;
const WHOLE = [0, 0, 1, 1];

const picture = document.querySelector("[data-part-picker]");
const canvas = picture.querySelector("canvas");
const field = document.querySelector("input[name=box]");
const wholeButton = document.querySelector("#whole-image");
let areas; // { width, height, labels }: the area of each pixel, row by row
let start;
let highlighted;

const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));
const chosenBox = () => (field.value ? field.value.split(",").map(Number) : null);

function pointOf({ clientX, clientY }) {
  const frame = picture.getBoundingClientRect();
  return [clamp((clientX - frame.left) / frame.width), clamp((clientY - frame.top) / frame.height)];
}

function draggedBox(event) {
  if (Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < DRAG_PIXELS) return null;
  const [[x1, y1], [x2, y2]] = [pointOf(start), pointOf(event)];
  return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
}

function areaAt(event) {
  if (!areas) return -1;
  const [x, y] = pointOf(event);
  const { width, height, labels } = areas;
  return labels[Math.min(height - 1, Math.floor(y * height)) * width + Math.min(width - 1, Math.floor(x * width))];
}

function boxOfArea(area) {
  if (area < 0) return null;
  const { width, height, labels } = areas;
  let [left, top, right, bottom] = [width, height, 0, 0];
  labels.forEach((label, pixel) => {
    if (label !== area) return;
    const [x, y] = [pixel % width, Math.floor(pixel / width)];
    [left, top, right, bottom] = [Math.min(left, x), Math.min(top, y), Math.max(right, x + 1), y + 1];
  });
  return [left / width, top / height, right / width, bottom / height];
}

function highlight(area) {
  if (!areas || area === highlighted) return;
  highlighted = area;
  [canvas.width, canvas.height] = [areas.width, areas.height];
  const tint = new ImageData(areas.width, areas.height);
  if (area >= 0) areas.labels.forEach((label, pixel) => label === area && tint.data.set([255, 200, 61, 130], pixel * 4));
  canvas.getContext("2d").putImageData(tint, 0, 0);
}

function draw(box) {
  const [left, top, right, bottom] = box ?? WHOLE;
  const path = `M${left} ${top}H${right}V${bottom}H${left}z`;
  picture.querySelector(".shade").setAttribute("d", box ? `M0 0H1V1H0z${path}` : "");
  picture.querySelector(".outline").setAttribute("d", box ? path : "");
}

function widened(low, high) {
  if (high - low >= LEAST_SIDE) return [low, high];
  const from = clamp((low + high - LEAST_SIDE) / 2, 0, 1 - LEAST_SIDE);
  return [from, from + LEAST_SIDE];
}

function choose(box) {
  if (box) {
    const [[left, right], [top, bottom]] = [widened(box[0], box[2]), widened(box[1], box[3])];
    box = [left, top, right, bottom].map((side) => Number(side.toFixed(3)));
  }
  field.value = box ?? "";
  wholeButton.hidden = !box;
  draw(box);
  steer(field.form);
}

picture.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  start = event;
  picture.setPointerCapture(event.pointerId);
});

picture.addEventListener("pointermove", (event) => {
  const box = start && draggedBox(event);
  highlight(box ? -1 : areaAt(event));
  if (box) draw(box);
});

picture.addEventListener("pointerup", (event) => {
  const box = start && (draggedBox(event) ?? boxOfArea(areaAt(event)));
  start = null;
  if (box) choose(box);
  else draw(chosenBox());
});

picture.addEventListener("pointercancel", () => {
  start = null;
  draw(chosenBox());
});

picture.addEventListener("pointerleave", () => highlight(-1));

picture.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!step || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [left, top, right, bottom] = chosenBox() ?? [0.25, 0.25, 0.75, 0.75];
  const [x, y] = step.map((sign) => sign * KEY_STEP);
  if (event.shiftKey) return choose([left, top, clamp(right + x, left), clamp(bottom + y, top)]);
  const [across, down] = [clamp(x, -left, 1 - right), clamp(y, -top, 1 - bottom)];
  choose([left + across, top + down, right + across, bottom + down]);
});

wholeButton.addEventListener("click", () => {
  choose(null);
  picture.focus();
});

draw(chosenBox());
call("GET", picture.dataset.partPicker).then((answer) => {
  areas = answer;
  picture.dataset.ready = "";
}, showError);
