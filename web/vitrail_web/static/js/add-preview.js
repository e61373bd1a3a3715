// The start of the list on the Add page, with a tick for each image column and a choice of the item column.
// Both fill in the form's own fields, which people type into when a list is too large to preview.

import { call } from "./api.js";

// Text can be read from its start alone. Parquet and xlsx files cannot.
const START_BYTES = 2 * 2 ** 20;
const WHOLE_BYTES = 32 * 2 ** 20;
const isBinary = (file) => /\.(parquet|xlsx)$/i.test(file.name);

const form = document.querySelector("#add-list");
const preview = document.querySelector("#preview");
const itemChoice = preview.querySelector("select");
const { column, id_column: idColumn, encoding } = form.elements;
let shown = null; // The columns of the list that the present choice was made for.
let latest;

const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};
const ticks = () => [...preview.querySelectorAll("[type=checkbox]")];

function setShown(columns) {
  preview.hidden = preview.disabled = !columns;
  for (const field of [column, idColumn]) field.closest(".field").hidden = Boolean(columns);
}

/** Another list is coming, for which an earlier choice does not hold. */
export function forgetChoice() {
  if (shown !== null) column.value = idColumn.value = encoding.value = "";
  [shown, latest] = [null, null];
  setShown(null);
}

/** Show a list's preview. Resolves to whether it puts a choice of image columns that was not there before. */
export async function previewList(fields) {
  const body = new FormData();
  const file = fields.get("file");
  if (file) body.set("file", isBinary(file) && file.size <= WHOLE_BYTES ? file : file.slice(0, START_BYTES), file.name);
  for (const name of ["list_url", "encoding"]) if (fields.get(name)) body.set(name, fields.get(name));
  // A list that cannot be previewed may still be added, and is refused then with the reason.
  const asked = (latest = call("POST", preview.dataset.from, body).catch(() => null));
  const found = await asked;
  if (asked !== latest) return false;
  const columns = found?.columns.join() ?? shown ?? "";
  const isNew = columns !== shown;
  if (isNew && shown) column.value = idColumn.value = "";
  shown = columns;
  if (found?.columns.length > 1) show(found);
  else setShown(null);
  return isNew && Boolean(found?.ambiguous || found?.left_out.length);
}

/** For a list that had no preview, and that the server found ambiguous. */
export function offerColumns(names) {
  show({ columns: names, url_columns: names, chosen: names, ambiguous: true, records: [] });
  itemChoice.closest(".field").hidden = true;
  idColumn.closest(".field").hidden = false;
}

function show({ columns, url_columns: holders, chosen, ambiguous, records }) {
  if (ambiguous) column.value ||= chosen.join();
  const isTicked = (name) => (column.value ? `,${column.value},`.includes(`,${name},`) : chosen.includes(name));
  const tick = (name) =>
    element("label", { className: "check breakable" }, element("input", { type: "checkbox", value: name, checked: isTicked(name) }), name);
  preview.querySelector("#image-columns").replaceChildren(...holders.map(tick));
  const items = new Set([...columns.filter((name) => !chosen.includes(name)), idColumn.value].filter(Boolean));
  itemChoice.replaceChildren(itemChoice.options[0], ...[...items].map((name) => new Option(name, name)));
  itemChoice.value = idColumn.value;
  itemChoice.closest(".field").hidden = false;

  const filled = columns.filter((name) => records.some((record) => name in record));
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? "").replace(/^""$/, ""));
  const cell = (value) => element("td", { title: text(value) }, text(value).slice(0, 300));
  preview.querySelector("thead tr").replaceChildren(...filled.map((name) => element("th", {}, name)));
  preview.querySelector("tbody").replaceChildren(...records.map((record) => element("tr", {}, ...filled.map((name) => cell(record[name])))));
  preview.querySelector(".scroller").hidden = !filled.length;
  setShown(columns);
}

preview.addEventListener("change", ({ target }) => {
  if (target === itemChoice) return void (idColumn.value = target.value);
  const ticked = ticks().filter((tick) => tick.checked);
  column.value = ticked.map((tick) => tick.value).join();
  ticks()[0].setCustomValidity(ticked.length ? "" : "Tick at least one column.");
});
