// Reviewing groups of duplicates, by mouse or keyboard. A card is replaced where it stands, so the place is kept.

import { call, fetchPage } from "./api.js";
import { confirmed } from "./confirm.js";
import { patch } from "./patch.js";
import { hideToast, showError, showToast } from "./toast.js";

const GROUPS_AHEAD = 5;
const COUNT_MILLISECONDS = 3000;
const decisions = [];
let queue = Promise.resolve();

/** Keys can come faster than answers, so each waits for the ones before it. */
function enqueue(task) {
  queue = queue.then(task).catch(showError);
}

const cards = () => [...document.querySelectorAll(".group")];
const imagesOf = (card) => [...card.querySelectorAll(".version")].map((version) => version.dataset.id);
const current = (selector) => document.activeElement.closest(selector);

function focusOn(version) {
  version?.querySelector(".frame").focus({ preventScroll: true });
  version?.closest(".group").scrollIntoView({ block: "nearest" });
}

/** Start at the first image after the best, as that is the one in question. */
function enter(card) {
  focusOn(card?.querySelector(".version:nth-child(2)") ?? card?.querySelector(".version"));
}

async function loadMore() {
  const link = document.querySelector("#groups [rel=next]");
  if (!link) return;
  const page = await fetchPage(link.href);
  const shown = new Set(cards().map((card) => card.dataset.group));
  const fresh = [...page.querySelectorAll(".group")].filter((card) => !shown.has(card.dataset.group));
  document.querySelector(".groups").append(...fresh);
  link.replaceWith(page.querySelector("#groups [rel=next]") ?? "");
}

async function moveGroup(step) {
  const place = cards().indexOf(current(".group"));
  if (place + GROUPS_AHEAD >= cards().length) await loadMore();
  enter(place < 0 ? cards().find((card) => card.getBoundingClientRect().bottom > 120) : cards()[place + step]);
}

function moveImage(step) {
  const version = current(".version");
  focusOn(step > 0 ? version?.nextElementSibling : version?.previousElementSibling);
}

/** Show the present groups of these images in place of their old cards, or else before `place`. */
async function redraw(images, place) {
  const address = new URL(location);
  address.searchParams.delete("image");
  images.forEach((id) => address.searchParams.append("image", id));
  const page = await fetchPage(address);
  if (page.querySelector("[data-live]")) location.reload(); // The job has to run again.
  document.querySelector("#progress .stats").replaceWith(page.querySelector("#progress .stats") ?? "");
  document.querySelector("#accepted").replaceWith(page.querySelector("#accepted") ?? "");

  const fresh = [...page.querySelectorAll(".group")];
  const touched = new Set([...images, ...fresh.flatMap(imagesOf)]);
  const stale = cards().filter((card) => imagesOf(card).some((id) => touched.has(id)));
  const next = stale[0] ?? (place?.isConnected ? place : null);
  fresh.forEach((card) => document.querySelector(".groups").insertBefore(card, next));
  stale.forEach((card) => card.remove());
  return fresh;
}

async function act(button) {
  const { review: url, confirm: title } = button.dataset;
  if (title) {
    const message = (await call("GET", url)).summary;
    if (!(await confirmed({ title, message, verb: "Delete" }))) return;
  }
  const card = button.closest(".group");
  const image = button.closest(".version")?.dataset.id;
  if (cards().indexOf(card) + GROUPS_AHEAD >= cards().length) await loadMore();
  const [images, previous, next] = [imagesOf(card), card.previousElementSibling, card.nextElementSibling];
  const { decision } = await call("POST", url);
  if (decision) decisions.push({ id: decision.id, images, next });
  hideToast();

  const [fresh] = await redraw(images, next);
  // After a correction the same group is still to be accepted. Otherwise it is dealt with.
  if (image && fresh) focusOn(fresh.querySelector(`[data-id="${image}"]`) ?? fresh.querySelector(".version:last-child"));
  else enter(next ?? fresh ?? previous);
  if (decision?.kind === "not_duplicate") showToast("Taken out of its group. Undo takes that back.");
}

async function undo() {
  const last = decisions.at(-1);
  if (!last) return showToast("There is nothing to undo.");
  await call("DELETE", `${document.querySelector("#groups").dataset.decisions}/${last.id}`);
  decisions.pop();
  hideToast();
  enter((await redraw(last.images, last.next))[0]);
}

function press(key, within) {
  const control = current(within)?.querySelector(`[aria-keyshortcuts="${key}"]`);
  if (control?.dataset.review) return act(control);
  if (control) return control.click();
  if (key === "a" || !current(".group")) return moveGroup(1);
}

/** A watched job finds groups by itself. Its counts follow, and the cards under review stay where they are. */
async function followCounts() {
  if (document.querySelector("[data-watched]") && !document.hidden) {
    const before = queue;
    const counts = (await fetchPage(location.href).catch(() => null))?.querySelector("#progress .stats");
    // A decision made meanwhile has brought later counts.
    if (counts && before === queue) enqueue(() => patch(document.querySelector("#progress .stats"), counts));
  }
  setTimeout(followCounts, COUNT_MILLISECONDS);
}

setTimeout(followCounts, COUNT_MILLISECONDS);

const KEYS = {
  j: () => moveGroup(1),
  k: () => moveGroup(-1),
  arrowright: () => moveImage(1),
  arrowleft: () => moveImage(-1),
  a: () => press("a", ".group"),
  d: () => press("d", ".group"),
  b: () => press("b", ".version"),
  n: () => press("n", ".version"),
  c: () => press("c", ".version"),
  u: undo,
};

document.addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  const elsewhere = event.target.closest("input, textarea, select, dialog");
  if (!Object.hasOwn(KEYS, key) || elsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // A key that is held down would go on deciding groups that nobody has seen.
  if (!event.repeat || !"adbnu".includes(key)) enqueue(KEYS[key]);
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-review]");
  if (button) enqueue(() => button.isConnected && act(button));
  if (event.target.closest("[data-undo]")) enqueue(undo);
});
