// Builds conditions of the filter `where` from the fields and values that the server offers.

import { call } from "./api.js";
import { showError } from "./toast.js";

const builder = document.querySelector("[data-where]");
const part = (name) => builder.querySelector(`[data-part="${name}"]`);
const HINTS = { number: "20, or 10..20", date: "2024-05-31, or 2023..2024", text: "One, or several with commas" };
let fields = [];
let offeredFor;

async function offerFields() {
  const collection = builder.closest("form").elements.collection.value;
  if (collection === offeredFor) return;
  ({ fields } = await call("GET", `${builder.dataset.where}?${new URLSearchParams({ collection })}`));
  offeredFor = collection;
  const chosen = part("field").value;
  for (const group of part("field").querySelectorAll("optgroup")) {
    group.replaceChildren(...fields.filter(({ of }) => of === group.dataset.of).map(({ name }) => new Option(name, name)));
    group.hidden = !group.children.length;
  }
  if (chosen && !fields.some(({ name }) => name === chosen)) part("field").add(new Option(chosen, chosen));
  part("field").value = chosen;
}

function compose() {
  const field = fields.find(({ name }) => name === part("field").value);
  const operator = part("operator").value;
  const needsValue = !operator.endsWith("*");
  part("values").replaceChildren(...(field?.common_values ?? []).map((value) => new Option(value, value)));
  part("value").disabled = !needsValue;
  part("value").placeholder = (needsValue && HINTS[field?.kind]) || "";
  let value = needsValue ? part("value").value.trim() : "";
  if (field?.common_values.includes(value) && /[,|<>="'*]|\.\./.test(value)) value = `"${value.replaceAll('"', '""')}"`;
  part("condition").value = part("field").value && (value || !needsValue) ? part("field").value + operator + value : "";
  part("another").hidden = !part("condition").value;
}

function beginAnother() {
  const row = builder.querySelector("template").content.cloneNode(true);
  row.querySelector("input").value = part("condition").value;
  part("earlier").append(row);
  part("field").value = part("value").value = "";
  compose();
  part("field").focus();
}

if (builder) {
  const menu = builder.closest("details");
  for (const type of ["toggle", "change"]) menu.addEventListener(type, () => menu.open && offerFields().catch(showError));
  let applied = "";
  builder.addEventListener("change", (event) => {
    if (!event.target.dataset.part) return;
    if (event.target === part("field")) part("value").value = "";
    compose();
    // Half a condition is no reason to ask the server again.
    if (part("condition").value === applied) event.stopPropagation();
    applied = part("condition").value;
  });
  part("value").addEventListener("input", () => (part("another").hidden = !part("value").value.trim()));
  part("another").addEventListener("click", () => {
    beginAnother();
    applied = "";
  });
}
