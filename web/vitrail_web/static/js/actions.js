// Forms that write through the JSON API.
//
//   action, data-method   the request; the form's fields are its body
//   data-confirm          the title of a question to ask first, with data-verb on its button
//   data-message          the question's text, or data-preview: an address whose answer has it as `summary`
//   data-then             the address to go on to, with {fields} of the answer; else the page is refreshed

import { call, fillAddress } from "./api.js";
import { confirmed } from "./confirm.js";
import { refresh } from "./regions.js";
import { hideToast, showError } from "./toast.js";

async function agreed({ confirm: title, verb, message, preview }) {
  if (!title) return true;
  if (preview) message = (await call("GET", preview)).summary;
  return confirmed({ title, message, verb });
}

async function act(form) {
  if (!(await agreed(form.dataset))) return;
  const fields = new FormData(form);
  const answer = await call(form.dataset.method, form.getAttribute("action"), [...fields].length ? fields : null);
  hideToast();
  if (form.dataset.then) return location.assign(fillAddress(form.dataset.then, answer));
  form.reset();
  await refresh();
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
