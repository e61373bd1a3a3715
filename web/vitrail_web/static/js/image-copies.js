// An image's copies come after its page.

import { fetchPage } from "./api.js";

const count = document.querySelector("#copy-count");

try {
  const parts = await fetchPage(count.dataset.from);
  count.replaceChildren(...parts.querySelector("#copy-count").childNodes);
  document.querySelector("#confirmed-copies").replaceWith(parts.querySelector("#confirmed-copies"));
} catch (error) {
  count.textContent = `The search for copies failed. ${error.message}`;
}
