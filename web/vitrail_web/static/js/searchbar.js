// Search by image from any page: drop one, paste one, pick a file, or give its URL.

import { call, fillAddress } from "./api.js";
import { showError, showToast } from "./toast.js";

const bar = document.querySelector("#searchbar");
const picker = document.querySelector("#query-file");
const camera = document.querySelector("#query-camera");
const dropzone = document.querySelector("#dropzone");

const isUrl = (text) => /^https?:\/\/\S+$/i.test(text);
// Browsers know no type for some formats, so the endings that the file picker accepts count too.
const isImage = (file) =>
  file.type.startsWith("image/") ||
  picker.accept.split(",").some((ending) => file.name.toLowerCase().endsWith(ending));

async function searchWith(field, value) {
  const body = new FormData();
  body.append(field, value);
  showToast(field === "url" ? "Fetching the image…" : "Reading the image…");
  try {
    const kept = await call("POST", bar.dataset.keep, body);
    location.assign(fillAddress(bar.querySelector("[data-results]").dataset.results, kept));
  } catch (error) {
    showError(error);
  }
}

/** Take what was dropped or pasted. Says whether there was anything to take. */
function receive({ files }, text) {
  const input = document.querySelector(`[data-takes-drops="${[...files].some(isImage) ? "images" : "list"}"]`);
  if (files.length > 1 && input && !input.multiple) {
    showError(new Error("Drop one list at a time. The command `vitrail add` takes many."));
  } else if (files.length && input) {
    input.files = files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  } else if (files.length) searchWith("image", files[0]);
  else if (isUrl(text) && !input) searchWith("url", text);
  else return false;
  return true;
}

bar.addEventListener("submit", (event) => {
  const text = bar.querySelector("[type=search]").value.trim();
  if (!isUrl(text)) return;
  event.preventDefault();
  searchWith("url", text);
});

for (const input of [picker, camera]) {
  input.addEventListener("change", () => {
    if (input.files.length) searchWith("image", input.files[0]);
    input.value = "";
  });
}

bar.querySelector(".camera").addEventListener("click", () => camera.click());

document.addEventListener("click", (event) => event.target.closest("[data-pick-query]") && picker.click());

document.addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain").trim();
  // Cells copied from a spreadsheet come with a picture of themselves, and a field wants their text.
  if (text && event.target.closest?.("input, textarea")) return;
  if (receive(event.clipboardData, text)) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  bar.querySelector("[type=search]").focus();
});

let draggedFromHere = false;
const isFromOutside = ({ dataTransfer }) =>
  !draggedFromHere && dataTransfer.types.some((type) => type === "Files" || type === "text/uri-list");

addEventListener("dragstart", () => (draggedFromHere = true));
addEventListener("dragend", () => (draggedFromHere = false));
addEventListener("dragover", (event) => {
  if (!isFromOutside(event)) return;
  event.preventDefault();
  dropzone.hidden = false;
});
dropzone.addEventListener("dragleave", () => (dropzone.hidden = true));
addEventListener("drop", (event) => {
  dropzone.hidden = true;
  if (!isFromOutside(event)) return;
  event.preventDefault();
  receive(event.dataTransfer, event.dataTransfer.getData("text/uri-list").trim());
});
