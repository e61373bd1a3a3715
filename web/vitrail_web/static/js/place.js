// Back fetches a page anew, so that it shows nothing that is gone. Its history entry keeps the place and the ticks.

import { loadMore, showPicked } from "./grid.js";
import { moreLink, pagesGained } from "./paging.js";

// Browsers limit how often a history entry may change.
const SAVE_MILLISECONDS = 200;
let timer;

const entries = () => [...document.querySelectorAll("main [data-id]")];
const topOf = (entry) => entry.getBoundingClientRect().top;

function save() {
  clearTimeout(timer);
  if (!entries().length) return;
  // Several, as the first may be deleted by then.
  const inView = entries().filter((entry) => topOf(entry) >= 0).slice(0, 10);
  const place = {
    pages: pagesGained(document),
    tops: scrollY ? inView.map((entry) => [entry.dataset.id, topOf(entry)]) : [],
    picked: [...document.querySelectorAll(".pick:checked")].map((box) => box.value),
  };
  history.replaceState({ place }, "");
}

async function restore({ pages, tops, picked }) {
  for (let page = 0; page < pages && pagesGained(document) < pages && moreLink(document); page++) await loadMore(moreLink(document));
  for (const box of document.querySelectorAll(".pick")) box.checked ||= picked.includes(box.value);
  showPicked();
  for (const [id, top] of tops) {
    const entry = entries().find((entry) => entry.dataset.id === id);
    if (entry) return scrollBy(0, topOf(entry) - top);
  }
}

// Some browsers keep a page in memory whatever its headers say. A draft is worth keeping, unless the login has ended.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted || (document.querySelector("[data-draft]") && !document.querySelector("#log-out"))) return;
  document.body.replaceChildren();
  location.reload();
});

const restored = history.state?.place ? restore(history.state.place) : Promise.resolve();
restored.then(() => {
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(save, SAVE_MILLISECONDS);
  });
  addEventListener("click", save);
  addEventListener("reset", () => setTimeout(save));
});
