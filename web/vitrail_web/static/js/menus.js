// Menus: one is open at a time, and its panel stays inside the window.

const MARGIN_PIXELS = 8;

export function closeMenus(except = null) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

/** A panel ends at its button's right edge, so it can only stick out to the left. */
function fitPanels() {
  for (const panel of document.querySelectorAll(".menu[open] > .card")) {
    panel.style.translate = "";
    panel.style.translate = `${Math.max(0, MARGIN_PIXELS - panel.getBoundingClientRect().left)}px`;
  }
}

// The toggle event comes too late: the panel may have been drawn once already.
new MutationObserver(fitPanels).observe(document.body, { subtree: true, attributeFilter: ["open"] });
addEventListener("resize", fitPanels);

document.addEventListener("click", (event) => closeMenus(event.target));

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  event.target.closest(".menu")?.querySelector("summary").focus();
  closeMenus();
});
