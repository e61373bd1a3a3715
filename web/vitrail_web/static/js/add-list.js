// Submit a list or image files, and ask what the server cannot decide alone.

import { sendImages } from "./add-images.js";
import { forgetChoice, offerColumns, previewList } from "./add-preview.js";
import { call, fillAddress } from "./api.js";
import { confirmed } from "./confirm.js";

const TYPING_MILLISECONDS = 600;

const form = document.querySelector("#add-list");
const choose = document.querySelector("#choose");
const refusal = document.querySelector("#refusal");
const sending = document.querySelector("#sending");
let typing;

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

function askForColumns() {
  sending.hidden = true;
  choose.hidden = false;
  form.querySelector("#image-columns input").focus();
}

/** A list's columns are shown before it is sent, if there is a choice among them that has not been seen. */
async function start() {
  clearTimeout(typing);
  choose.hidden = true;
  refusal.textContent = "";
  showProgress(1);
  if (!fields().has("images") && (await previewList(fields()))) askForColumns();
  else await submit(fields());
}

async function submit(body) {
  showProgress(0);
  try {
    const crawl = await (body.has("images") ? sendImages(form, showProgress) : call("POST", form.getAttribute("action"), body, showProgress));
    sending.hidden = true;
    location.assign(fillAddress(form.dataset.then, crawl));
  } catch (error) {
    sending.hidden = true;
    if (error.candidates) {
      offerColumns(error.candidates);
      return askForColumns();
    }
    if (error.code !== "mass_removal") return void (refusal.textContent = error.message);
    if (await confirmed({ title: "Remove these URLs?", message: error.message, verb: "Sync and remove" })) {
      body.set("confirm_removal", "true");
      body.set("max_removal", error.toRemove);
      await submit(body);
    }
  }
}

form.addEventListener("change", ({ target }) => {
  if (target.type === "file") form.elements.source.value = target.name;
  showSource();
  if (!["source", "file", "images", "encoding"].includes(target.name)) return;
  choose.hidden = true;
  if (target.name !== "encoding") forgetChoice();
  if (fields().get("file")?.size) previewList(fields());
});

form.addEventListener("input", ({ target }) => {
  if (target.name === "list_url") forgetChoice();
  if (target.name !== "pasted") return;
  clearTimeout(typing);
  typing = setTimeout(() => previewList(fields()), TYPING_MILLISECONDS);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (sending.hidden) start();
});

addEventListener("beforeunload", (event) => sending.hidden || event.preventDefault());

addEventListener("pageshow", () => {
  sending.hidden = true;
  showSource();
});
