// On the Explore page, an image that is picked, dropped or pasted is explored instead of searched with.

import { call } from "./api.js";
import { showError, showToast } from "./toast.js";

const picker = document.querySelector("#explored-file");

async function open(file) {
  const body = new FormData();
  body.append("image", file);
  showToast("Reading the image…");
  try {
    const { query } = await call("POST", document.querySelector("#searchbar").dataset.keep, body);
    const settings = new URLSearchParams(location.search).get("settings");
    location.assign(`?${new URLSearchParams({ of: query, ...(settings && { settings }) })}`);
  } catch (error) {
    showError(error);
  }
}

function take(event, { files }) {
  if (!files.length) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  document.querySelector("#dropzone").hidden = true;
  open(files[0]);
}

addEventListener("drop", (event) => take(event, event.dataTransfer), true);
addEventListener("paste", (event) => event.target.closest?.("input") || take(event, event.clipboardData), true);
picker.previousElementSibling.addEventListener("click", () => picker.click());
picker.addEventListener("change", () => {
  if (picker.files.length) open(picker.files[0]);
  picker.value = "";
});
