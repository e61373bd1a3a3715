// Submit a list or image files, and ask what the server cannot decide alone.

import { sendImages } from "./add-images.js";
import { call, fillAddress } from "./api.js";
import { confirmed } from "./confirm.js";

const form = document.querySelector("#add-list");
const candidates = document.querySelector("#candidates");
const refusal = document.querySelector("#refusal");
const sending = document.querySelector("#sending");

function showSource() {
  for (const part of form.querySelectorAll("[data-source]")) {
    part.hidden = part.disabled = part.dataset.source !== form.elements.source.value;
  }
  form.querySelector("details").hidden = form.elements.source.value === "images";
}

function fields() {
  const body = new FormData(form);
  // As a file, a pasted list may be of any size and in any of the list formats.
  if (body.has("pasted")) {
    body.set("file", new Blob([body.get("pasted")]), "Pasted list");
    body.set("encoding", "utf-8");
  }
  body.delete("pasted");
  body.delete("source");
  return body;
}

function showProgress(share) {
  const progress = sending.querySelector("progress");
  sending.hidden = false;
  sending.querySelector("span").textContent = share < 1 ? `Uploading, ${Math.floor(share * 100)}%` : "Reading the list…";
  if (share < 1) progress.value = share;
  else progress.removeAttribute("value");
}

function offerColumns(names) {
  const buttons = names.map((name) => {
    const button = Object.assign(document.createElement("button"), { className: "button", textContent: name });
    button.addEventListener("click", () => {
      form.elements.column.value = name;
      form.querySelector("details").open = true;
    });
    return button;
  });
  candidates.querySelector(".row").replaceChildren(...buttons);
  candidates.hidden = false;
  buttons[0].focus();
}

async function submit(body) {
  candidates.hidden = true;
  refusal.textContent = "";
  showProgress(0);
  try {
    const crawl = await (body.has("images") ? sendImages(form, showProgress) : call("POST", form.getAttribute("action"), body, showProgress));
    location.assign(fillAddress(form.dataset.then, crawl));
  } catch (error) {
    sending.hidden = true;
    if (error.candidates) return offerColumns(error.candidates);
    if (error.code !== "mass_removal") return void (refusal.textContent = error.message);
    if (await confirmed({ title: "Remove these URLs?", message: error.message, verb: "Sync and remove" })) {
      body.set("confirm_removal", "true");
      body.set("max_removal", error.toRemove);
      await submit(body);
    }
  }
}

form.addEventListener("change", ({ target }) => {
  if (["source", "file", "list_url", "images"].includes(target.name)) candidates.hidden = true;
  if (target.type === "file") form.elements.source.value = target.name;
  showSource();
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (sending.hidden) submit(fields());
});

addEventListener("pageshow", () => {
  sending.hidden = true;
  showSource();
});
