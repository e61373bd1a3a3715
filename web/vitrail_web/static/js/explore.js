// The Explore page. Its state is its address, and the server draws each state as one document.

import { call, fetchPage } from "./api.js";
import { boundsField, form, settingsField } from "./explore-controls.js";
import { hideToast, showError, showToast } from "./toast.js";

const ADDRESS_MILLISECONDS = 300;
const TINT = new Uint32Array(new Uint8Array([255, 200, 61, 150]).buffer)[0];
const FROM_THE_TOP = { offset: null, sort: null, descending: null };

const settingsFile = document.querySelector("#settings-file");
let shown = location.href;
let wanted = shown;
let drawing = false;
let addressTimer;
let map; // { width, height, starts, ids }: runs of pixels of one part
let tinted;

function changed(address, fields) {
  const url = new URL(address);
  for (const [name, value] of Object.entries(fields)) {
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  return url.href;
}

/** Decode a document's pictures, and return a function that paints them. */
async function decodePictures(page) {
  const canvases = [...page.querySelectorAll("canvas[data-png]")];
  const bytes = (canvas) => Uint8Array.from(atob(canvas.dataset.png), (letter) => letter.charCodeAt(0));
  const bitmaps = await Promise.all(canvases.map((canvas) => createImageBitmap(new Blob([bytes(canvas)]))));
  return () => {
    canvases.forEach((canvas, at) => canvas.getContext("2d").drawImage(bitmaps[at], 0, 0));
    bitmaps.forEach((bitmap) => bitmap.close());
    map = JSON.parse(form.querySelector("#drawing").dataset.map);
    tinted = null;
  };
}

/** Replace pictures and numbers in one step, so that no frame mixes two decompositions. */
async function draw(address) {
  const page = await fetchPage(address);
  const paint = await decodePictures(page);
  const focused = document.activeElement.closest("[data-answer]") && document.activeElement.id;
  const scrolled = form.querySelector("#parts .scroller")?.scrollLeft;
  for (const fresh of page.querySelectorAll("[data-answer]")) document.getElementById(fresh.id).replaceWith(fresh);
  paint();
  if (scrolled) form.querySelector("#parts .scroller")?.scrollTo(scrolled, 0);
  if (focused) (document.getElementById(focused) ?? form.querySelector("#parts .scroller"))?.focus({ preventScroll: true });
  shown = address;
}

/** One request at a time, always for the latest settings, so answers cannot overtake each other. */
async function show(address) {
  wanted = address;
  if (drawing) return;
  drawing = true;
  form.querySelector(".stage").ariaBusy = "true";
  for (let asked; asked !== wanted; ) {
    asked = wanted;
    await draw(asked).then(hideToast, (error) => showToast(`${error.message} The page shows the last result.`, { bad: true }));
  }
  form.querySelector(".stage").ariaBusy = null;
  drawing = false;
  // Browsers limit how often an address may change.
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", shown), ADDRESS_MILLISECONDS);
  form.dispatchEvent(new Event("explore:drawn"));
}

/** Follow a link or a click on what is shown. Part numbers hold only under the settings that gave them. */
function go(address) {
  if (drawing) return;
  form.elements.level.value = new URL(address).searchParams.get("level") ?? "areas";
  show(address);
}

function split(id) {
  const [whole, level] = { areas: ["area", "regions"], regions: ["region", "clusters"] }[form.querySelector("#drawing").dataset.level] ?? [];
  if (whole && id >= 0) go(changed(shown, { ...FROM_THE_TOP, [whole]: id, level, sort: "brightness" }));
}

function partUnder({ target, clientX, clientY }) {
  const row = target.closest("[data-part]");
  if (row) return Number(row.dataset.part);
  const frame = target.closest(".board")?.getBoundingClientRect();
  if (!frame || !map) return -1;
  const cell = (offset, whole, cells) => Math.min(cells - 1, Math.max(0, Math.floor((offset / whole) * cells)));
  const pixel = cell(clientY - frame.top, frame.height, map.height) * map.width + cell(clientX - frame.left, frame.width, map.width);
  return map.ids[map.starts.findLastIndex((start) => start <= pixel)];
}

function tint(id) {
  if (!map || id === tinted) return;
  tinted = id;
  const canvas = Object.assign(form.querySelector(".tint"), { width: map.width, height: map.height });
  canvas.title = id < 0 ? "" : `${form.querySelector("#drawing").dataset.level.slice(0, -1)} ${id}`;
  if (id < 0) return;
  const image = new ImageData(map.width, map.height);
  const pixels = new Uint32Array(image.data.buffer);
  map.ids.forEach((part, run) => part === id && pixels.fill(TINT, map.starts[run], map.starts[run + 1]));
  canvas.getContext("2d").putImageData(image, 0, 0);
}

form.addEventListener("input", (event) => {
  event.stopPropagation(); // Keeps forms.js from handling these sliders.
  const fields = { level: form.elements.level.value, settings: settingsField(), where: boundsField(), offset: null };
  fields.page = form.elements.page?.value || null;
  const sort = new URL(wanted).searchParams.get("sort") ?? "";
  // New settings renumber the parts, and may add or remove columns.
  if (event.target.closest(".settings") || fields.level === "areas") Object.assign(fields, { area: null, region: null });
  if (sort === "parent" || sort.startsWith("real_")) Object.assign(fields, FROM_THE_TOP);
  show(changed(wanted, fields));
});

form.addEventListener("click", (event) => {
  const link = event.target.closest("[data-go]");
  if (link && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    go(link.href);
  } else if (event.target.closest(".board, [data-split]")) split(partUnder(event));
});

form.addEventListener("pointermove", (event) => tint(partUnder(event)));
form.addEventListener("focusin", (event) => tint(partUnder(event)));
form.addEventListener("pointerleave", () => tint(-1));
form.addEventListener("submit", (event) => event.preventDefault());

document.querySelector("#load-settings").addEventListener("click", () => settingsFile.click());

settingsFile.addEventListener("change", async () => {
  const body = new FormData();
  body.append("file", settingsFile.files[0]);
  settingsFile.value = "";
  try {
    const loaded = await call("POST", settingsFile.dataset.read, body);
    const settings = settingsField((name) => loaded[name]);
    const where = Object.keys(loaded.where).length ? JSON.stringify(loaded.where) : null;
    const address = changed(shown, { ...FROM_THE_TOP, settings, level: loaded.level, where, area: null, region: null });
    await fetchPage(address); // Settings that do not suit this image must not lead away from the page.
    location.assign(address);
  } catch (error) {
    showError(error);
  }
});

(await decodePictures(document))();
form.dataset.ready = "";
