// Forms that write through the JSON API.
//
//   action, data-method   the request; the form's fields are its body
//   data-confirm          the title of a question to ask first, with data-verb on its button
//   data-message          the question's text, or data-preview: an address whose answer has it as `summary`.
//                         That address gets the form's fields too
//   data-done             what to say afterward, when the page itself may not show it
//   data-then             the address to go on to, with {fields} of the answer; else the page is refreshed

import { call, fillAddress } from "./api.js";
import { confirmed } from "./confirm.js";
import { closeMenus } from "./menus.js";
import { refresh } from "./regions.js";
import { hideToast, showError, showToast } from "./toast.js";

async function agreed({ confirm: title, verb, message, preview }, fields) {
  if (!title) return true;
  if (preview) {
    const address = new URL(preview, location.href);
    for (const [name, value] of fields) address.searchParams.append(name, value);
    message = (await call("GET", address)).summary;
  }
  return confirmed({ title, message, verb });
}

/** A form that sends `replace=false` is refused if something would be lost, and may then send it again. */
async function send(form, fields) {
  try {
    return { ...(await call(form.dataset.method, form.getAttribute("action"), [...fields].length ? fields : null)) };
  } catch (error) {
    if (error.code !== "would_replace") throw error;
    if (!(await confirmed({ title: "Replace it?", message: error.message, verb: "Replace" }))) return null;
    fields.set("replace", "true");
    return send(form, fields);
  }
}

async function act(form) {
  const { then, done, verb } = form.dataset;
  const fields = new FormData(form);
  if (!(await agreed(form.dataset, fields))) return;
  const answer = await send(form, fields);
  if (!answer) return;
  hideToast();
  // Back should not lead to the page of what is gone.
  if (then) return location[verb === "Delete" ? "replace" : "assign"](fillAddress(then, answer));
  form.reset();
  closeMenus();
  await refresh();
  if (done) showToast(done, { brief: true });
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.method) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await act(form).catch(showError);
  form.ariaBusy = null;
});
