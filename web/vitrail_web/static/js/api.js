// Calls to the JSON API.

import { logInAgain } from "./login.js";

export class ApiError extends Error {
  constructor({ code, message, field, candidates, to_remove }, status) {
    super(field ? message.replace(field, () => labelOf(field)) : message);
    this.code = code;
    this.status = status;
    this.candidates = candidates;
    this.toRemove = to_remove;
  }
}

/** What this page calls a field of a request, such as `new_name` or `settings.grid_step.0`. */
function labelOf(field) {
  const name = field.split(".").findLast((part) => isNaN(part));
  const selector = `:is([name="${CSS.escape(name)}"], [data-setting="${CSS.escape(name)}"]):not([type=hidden])`;
  const active = document.activeElement;
  const control = active.matches(selector) ? active : (active.form?.querySelector(selector) ?? document.querySelector(selector));
  const label = control?.ariaLabel ?? control?.labels?.[0]?.querySelector("span")?.firstChild.textContent.trim();
  return label ? `“${label}”` : `The ${name.replaceAll("_", " ")}`;
}

const LOGGED_OUT = { code: "logged_out", message: "You are no longer logged in. Try again to log in." };
const UNREACHABLE = { code: "unreachable", message: "Vitrail is not answering. Check that it is running, then try again." };

/** Send FormData or a plain object. */
export async function call(...request) {
  try {
    return await send(...request);
  } catch (error) {
    if (error.code !== "unauthorized") throw error;
    if (!(await logInAgain())) throw new ApiError(LOGGED_OUT);
    return call(...request);
  }
}

/** This uses XMLHttpRequest because fetch reports no upload progress. */
function send(method, url, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new ApiError(UNREACHABLE));
    request.onload = () => {
      if (request.status < 300) return resolve(request.response);
      const fromProxy = { code: "http", message: `The server answered ${request.status} ${request.statusText}.` };
      reject(new ApiError(request.response?.error ?? fromProxy, request.status));
    };
    if (body && !(body instanceof FormData)) {
      request.setRequestHeader("Content-Type", "application/json");
      body = JSON.stringify(body);
    }
    request.send(body);
  });
}

/** Fetch one of our pages as a document. An error page becomes an ApiError with its message. */
export async function fetchPage(url, signal) {
  const response = await fetch(url, { signal, headers: { Accept: "text/html", "X-Requested-With": "fetch" } }).catch((error) => {
    throw signal?.aborted ? error : new ApiError(UNREACHABLE);
  });
  if (response.redirected) location.reload(); // The login has expired.
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.ok) return page;
  const failure = page.querySelector("#failure");
  throw new ApiError(failure ? { code: "page", message: failure.textContent, field: failure.dataset.field } : UNREACHABLE);
}

/** Put an answer's fields into the {placeholders} of an address. */
export function fillAddress(address, answer) {
  return address.replace(/(?:\{|%7B)(\w+)(?:\}|%7D)/g, (_, name) => encodeURIComponent(answer[name]));
}
