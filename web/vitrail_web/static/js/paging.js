// Lists that grow a page at a time. `data-pages` counts the pages that a list has gained.

import { fetchPage } from "./api.js";

export const moreLink = (page) => page.querySelector("a[data-more]");
export const pagesGained = (page) => Number(page.querySelector("[data-pages]")?.dataset.pages ?? 0);

/** Add the page behind `link` to its list, in this document or a fetched one. Resolves to the new entries. */
export async function appendPage(link, signal) {
  const next = await fetchPage(link.getAttribute("href"), signal);
  if (!link.isConnected) return [];
  const list = link.ownerDocument.getElementById(link.dataset.more);
  const known = new Set([...link.ownerDocument.querySelectorAll("[data-id]")].map((entry) => entry.dataset.id));
  const entries = [...(next.getElementById(list.id)?.children ?? [])].filter((entry) => !known.has(entry.dataset.id));
  list.append(...entries);
  list.dataset.pages = Number(list.dataset.pages ?? 0) + 1;
  link.replaceWith(next.querySelector(`a[data-more="${list.id}"]`) ?? "");
  return entries;
}
