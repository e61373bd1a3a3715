// Send image files from this machine as one crawl.

import { call } from "./api.js";

const BUSY_MILLISECONDS = 500;
// After a dropped request, the pauses double from one second: about two minutes in all.
const MOST_TRIES = 8;

/** Resolves to the crawl once the server has every file. */
export async function sendImages(form, onProgress) {
  const { images, collection, name, keep_images: keep } = form.elements;
  const files = [...images.files];
  const limit = Number(images.dataset.maxBytes);
  const large = files.find((file) => file.size > limit);
  if (large) throw new Error(`${large.name} is past the limit of ${limit.toLocaleString("en")} bytes.`);

  const crawls = form.getAttribute("action");
  const { id } = await call("POST", crawls, { more: true, keep_images: keep.value || undefined, collection: collection.value || undefined, name: name.value || "Uploaded images" });
  const close = `${crawls}/${id}/close`;
  let sent = 0;
  const cutShort = (reason) => `${reason} Only ${sent} of the ${files.length} files were sent.`;
  const leave = () => navigator.sendBeacon(close, new URLSearchParams({ error: cutShort("The page was closed.") }));
  addEventListener("pagehide", leave);
  try {
    for (const file of files) {
      // A browser gives no path. Under its bare name, a file would replace an earlier one of that name.
      await send(`${crawls}/${id}/files`, file, `file:///uploads/${id}/${sent + 1}/${encodeURIComponent(file.name)}`);
      onProgress(sent++ / files.length);
    }
    return await post(close);
  } catch (error) {
    error.message = cutShort(error.message);
    await call("POST", close, { error: error.message }).catch(() => {}); // If this fails too, the crawl breaks off by itself.
    throw error;
  } finally {
    removeEventListener("pagehide", leave);
  }
}

function send(address, file, url) {
  const body = new FormData();
  body.set("files", JSON.stringify({ url, fingerprint: `${file.size}:${file.lastModified}`, metadata: { name: file.name } }));
  body.set("contents", file);
  return post(address, body);
}

/** The server takes a file only once, so sending it again does no harm. */
async function post(address, body) {
  for (let tries = 1; ; ) {
    try {
      return await call("POST", address, body);
    } catch (error) {
      const busy = error.status === 429;
      const dropped = ["unreachable", "cut_short"].includes(error.code) || (error.status >= 500 && error.code !== "disk_full");
      if (!busy && !(dropped && tries < MOST_TRIES)) throw error;
      await new Promise((resolve) => setTimeout(resolve, busy ? BUSY_MILLISECONDS : 500 * 2 ** tries++));
    }
  }
}
