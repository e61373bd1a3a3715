// Grids of images: more tiles on scroll, arrow keys, and picking several.

import { fetchPage } from "./api.js";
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

async function loadMore(link) {
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  try {
    const page = await fetchPage(link.href);
    if (!link.isConnected) return;
    const grid = document.getElementById(link.dataset.more);
    const known = new Set([...document.querySelectorAll("[data-id]")].map((tile) => tile.dataset.id));
    const tiles = [...(page.getElementById(grid.id)?.children ?? [])].filter((tile) => !known.has(tile.dataset.id));
    grid.append(...tiles);
    if (link === document.activeElement) tiles[0]?.querySelector("a").focus();
    link.replaceWith(page.querySelector(`a[data-more="${grid.id}"]`) ?? "");
    watch();
  } catch (error) {
    link.ariaBusy = null;
    showError(error);
  }
}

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

function showPicked() {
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
  next.querySelector("a").focus();
});

document.addEventListener("change", showPicked);
document.addEventListener("reset", () => setTimeout(showPicked));
document.addEventListener("regions:swapped", watch);
addEventListener("pageshow", watch);
