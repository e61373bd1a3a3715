// Calls to the JSON API.

export class ApiError extends Error {
  constructor({ code, message, candidates, to_remove }) {
    super(message);
    this.code = code;
    this.candidates = candidates;
    this.toRemove = to_remove;
  }
}

const UNREACHABLE = { code: "unreachable", message: "Vitrail is not answering. Check that it is running, then try again." };

/** Send FormData or a plain object. This uses XMLHttpRequest because fetch reports no upload progress. */
export function call(method, url, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new ApiError(UNREACHABLE));
    request.onload = () => {
      if (request.status < 300) return resolve(request.response);
      const fromProxy = { code: "http", message: `The server answered ${request.status} ${request.statusText}.` };
      reject(new ApiError(request.response?.error ?? fromProxy));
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
  const response = await fetch(url, { signal, headers: { Accept: "text/html" } }).catch((error) => {
    throw signal?.aborted ? error : new ApiError(UNREACHABLE);
  });
  if (response.redirected) location.reload(); // The login has expired.
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.ok) return page;
  throw new ApiError({ code: "page", message: page.querySelector("#failure")?.textContent ?? UNREACHABLE.message });
}

/** Put an answer's fields into the {placeholders} of an address. */
export function fillAddress(address, answer) {
  return address.replace(/(?:\{|%7B)(\w+)(?:\}|%7D)/g, (_, name) => encodeURIComponent(answer[name]));
}
