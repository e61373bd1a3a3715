// Forms that change what a page shows. With `data-steer`, each change becomes a new address.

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

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

document.addEventListener("change", ({ target }) => {
  if (target.form?.matches("[data-steer]")) steer(target.form);
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-steer]")) return;
  event.preventDefault();
  closeMenus(null);
  steer(event.target);
});

document.addEventListener("input", ({ target }) => {
  if (target.type !== "range") return;
  target.closest(".field").querySelector(".reading").textContent = Number(target.value).toFixed(2);
});

document.addEventListener("click", (event) => closeMenus(event.target));

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  event.target.closest(".menu")?.querySelector("summary").focus();
  closeMenus(null);
});
