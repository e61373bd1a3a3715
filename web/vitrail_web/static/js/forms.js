// Forms that change what a page shows. With `data-steer`, each change becomes a new address.

import { closeMenus } from "./menus.js";
import { visit } from "./regions.js";

const DEBOUNCE_MILLISECONDS = 200;
let timer;

function addressOf(form) {
  const fields = [...new FormData(form)].filter(
    ([name, value]) => value !== "" && value !== form.querySelector(`[name="${name}"]`).dataset.default,
  );
  const url = new URL(form.getAttribute("action"), location.href);
  url.search = new URLSearchParams(fields);
  return url.href;
}

export function steer(form) {
  clearTimeout(timer);
  timer = setTimeout(() => form.reportValidity() && visit(addressOf(form)), DEBOUNCE_MILLISECONDS);
}

document.addEventListener("change", ({ target }) => {
  if (target.form?.matches("[data-steer]")) steer(target.form);
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-steer]")) return;
  event.preventDefault();
  closeMenus();
  steer(event.target);
});

document.addEventListener("input", ({ target }) => {
  if (target.type !== "range") return;
  target.closest(".field").querySelector(".reading").textContent = Number(target.value).toFixed(2);
});
