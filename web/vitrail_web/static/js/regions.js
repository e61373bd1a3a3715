// Bring parts of a page up to date from the server's own rendering of it.
// A part is an element with an id and `data-region`. While any part has `data-live`, the page polls.

import { fetchPage } from "./api.js";
import { appendPage, moreLink, pagesGained } from "./paging.js";
import { patch } from "./patch.js";
import { hideToast, showError } from "./toast.js";

const POLL_MILLISECONDS = 1000;
const rendered = new Map([...regions(document)].map((region) => [region.id, region.outerHTML]));
let latest;
let timer;

function regions(page) {
  return page.querySelectorAll("[data-region]");
}

/**
 * Show `url` in place, or without one, update what is shown, however far its list has grown.
 * A later call cancels an earlier one, which then resolves to false.
 */
export async function refresh(url) {
  latest?.abort();
  const { signal } = (latest = new AbortController());
  try {
    const page = await fetchPage(url ?? location.href, signal);
    while (!url && pagesGained(page) < pagesGained(document) && moreLink(page)) await appendPage(moreLink(page), signal);
    // A live part that is gone means that the server now shows another page here.
    const live = [...document.querySelectorAll("[data-live]")].map((part) => part.closest("[data-region]"));
    if (live.some((region) => !page.getElementById(region?.id))) location.reload();
    for (const fresh of regions(page)) swap(fresh, url ? (stale) => stale.replaceWith(fresh) : patch);
    document.dispatchEvent(new Event("regions:swapped"));
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    throw error;
  } finally {
    schedulePoll();
  }
}

/** Like following a link, but the focus and the scroll position stay. */
export async function visit(url) {
  const outcome = document.querySelector("[data-outcome]");
  outcome?.setAttribute("aria-busy", "true");
  try {
    if (!(await refresh(url))) return;
    history.pushState(null, "", url);
    shown = addressWithoutHash();
    hideToast();
  } catch (error) {
    showError(error);
  }
  outcome?.removeAttribute("aria-busy");
}

function swap(fresh, update) {
  const stale = document.getElementById(fresh.id);
  if (!stale || rendered.get(fresh.id) === fresh.outerHTML) return;
  rendered.set(fresh.id, fresh.outerHTML);
  const focused = stale.contains(document.activeElement) ? document.activeElement : null;
  update(stale, fresh);
  if (!focused || focused === document.activeElement) return;
  const controls = [...document.getElementById(fresh.id).querySelectorAll("a, button, select, summary, [tabindex]")];
  (controls.find((control) => control.textContent === focused.textContent) ?? controls[0])?.focus({ preventScroll: true });
}

function schedulePoll() {
  clearTimeout(timer);
  if (document.querySelector("[data-live]")) timer = setTimeout(poll, POLL_MILLISECONDS);
}

let pollFailed = false;

async function poll() {
  if (document.hidden || document.querySelector("dialog[open], [aria-busy]")) return schedulePoll();
  try {
    await refresh();
    if (pollFailed) hideToast();
    pollFailed = false;
  } catch (error) {
    pollFailed = true;
    if (!document.querySelector("#failure")) showError(error);
  }
}

function addressWithoutHash() {
  return location.pathname + location.search;
}

let shown = addressWithoutHash();
addEventListener("popstate", () => addressWithoutHash() !== shown && location.reload());
schedulePoll();
