// Make an element like a fresh rendering of it, keeping the nodes that are in both.
// A node that is replaced loses the focus, a click that has begun on it, and what was typed into it.

// Scripts and people set these, and the server knows nothing of them.
const OWN_ATTRIBUTES = ["aria-busy", "open", "style"];

function keyOf(node) {
  const names = ["id", "data-id", "action"].map((name) => node.getAttribute?.(name));
  return `${node.nodeName} ${names.find(Boolean) ?? ""}`;
}

export function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = fresh.nodeValue);
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (OWN_ATTRIBUTES.includes(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }

  const spare = Map.groupBy(node.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);
  for (const child of [...spare.values()].flat()) child.remove();
  let next = node.firstChild;
  for (const [kept, child] of pairs) {
    // Moving an element would cost it the focus, so the text between elements gives way.
    while (kept?.nodeType === Node.ELEMENT_NODE && next.nodeType !== Node.ELEMENT_NODE) next = next.nextSibling;
    if (kept === next) next = next.nextSibling;
    else node.insertBefore(kept ?? child, next);
    if (kept) patch(kept, child);
  }
}
