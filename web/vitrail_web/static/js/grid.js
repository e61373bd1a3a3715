// Grids of images: more tiles on scroll, arrow keys, and picking several.

import { appendPage } from "./paging.js";
import { showError } from "./toast.js";

const nearEnd = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => loadMore(entry.target)),
  { rootMargin: "800px" },
);

function watch() {
  nearEnd.disconnect();
  document.querySelectorAll("a[data-more]").forEach((link) => nearEnd.observe(link));
  showPicked();
}

const loading = new WeakMap();

export function loadMore(link) {
  if (!link.ariaBusy) loading.set(link, load(link));
  return loading.get(link);
}

async function load(link) {
  const focused = link === document.activeElement;
  link.ariaBusy = "true";
  try {
    const [first] = await appendPage(link);
    if (focused && first) controlOf(first).focus();
    watch();
  } catch (error) {
    link.ariaBusy = null;
    showError(error);
  }
}

const controlOf = (tile) => tile.querySelector("a, input");

function neighbor(tile, key) {
  if (key === "ArrowLeft") return tile.previousElementSibling;
  if (key === "ArrowRight") return tile.nextElementSibling;
  const from = tile.getBoundingClientRect();
  const direction = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (!direction) return null;
  const beyond = [...tile.parentElement.children].filter(
    (other) => (other.offsetTop - tile.offsetTop) * direction > 0,
  );
  const rowTop = beyond.at(direction > 0 ? 0 : -1)?.offsetTop;
  const row = beyond.filter((other) => other.offsetTop === rowTop);
  return row.find((other) => other.getBoundingClientRect().right >= from.left + from.width / 2) ?? row.at(-1);
}

export function showPicked() {
  const dock = document.querySelector("#picked");
  const count = document.querySelectorAll(".pick:checked").length;
  dock.hidden = count === 0;
  dock.querySelector("output").textContent = `${count} selected`;
  dock.querySelector("[data-two]").hidden = count !== 2;
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-more]");
  if (!link) return;
  event.preventDefault();
  loadMore(link);
});

document.addEventListener("keydown", (event) => {
  const tile = event.target.closest(".tile");
  const next = tile && !event.altKey && !event.metaKey && neighbor(tile, event.key);
  if (!next) return;
  event.preventDefault();
  controlOf(next).focus();
});

document.addEventListener("change", showPicked);
document.addEventListener("reset", () => setTimeout(showPicked));
document.addEventListener("regions:swapped", watch);
addEventListener("pageshow", watch);
