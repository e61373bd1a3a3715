// Confirmed copies and objects come after the similar images, and take their place above them.

import { fetchPage } from "./api.js";

async function showCopies() {
  const status = document.querySelector("#copy-search[data-from]");
  if (!status) return;
  const { from } = status.dataset;
  delete status.dataset.from;
  try {
    const found = (await fetchPage(from)).querySelector("section");
    if (!status.isConnected) return; // Another search has taken its place.
    const copies = found.querySelectorAll(".copy, .object");
    status.textContent = copies.length ? "" : "No copy was confirmed.";
    if (copies.length) status.parentElement.before(found);
    for (const copy of copies) document.querySelector(`.tile[data-id="${copy.dataset.id}"]`)?.remove();
  } catch (error) {
    status.textContent = `The search for copies failed. ${error.message}`;
  }
}

document.addEventListener("regions:swapped", showCopies);
showCopies();
