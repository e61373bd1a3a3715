// Send image files from this machine as one crawl.

import { call } from "./api.js";

const BUSY_MILLISECONDS = 500;

/** Resolves to the crawl once the server has every file. */
export async function sendImages(form, onProgress) {
  const { images, collection, name } = form.elements;
  const files = [...images.files];
  const limit = Number(images.dataset.maxBytes);
  const large = files.find((file) => file.size > limit);
  if (large) throw new Error(`${large.name} is past the limit of ${limit.toLocaleString("en")} bytes.`);

  const crawls = form.getAttribute("action");
  const { id } = await call("POST", crawls, { more: true, collection: collection.value || undefined, name: name.value || "Uploaded images" });
  try {
    for (const [place, file] of files.entries()) {
      // A browser gives no path. Under its bare name, a file would replace an earlier one of that name.
      await send(`${crawls}/${id}/files`, file, `file:///uploads/${id}/${place + 1}/${encodeURIComponent(file.name)}`);
      onProgress(place / files.length);
    }
  } catch (error) {
    await call("POST", `${crawls}/${id}/close`, { error: error.message });
    throw error;
  }
  return call("POST", `${crawls}/${id}/close`);
}

async function send(address, file, url) {
  const body = new FormData();
  body.set("files", JSON.stringify({ url, fingerprint: `${file.size}:${file.lastModified}`, metadata: { name: file.name } }));
  body.set("contents", file);
  for (;;) {
    try {
      return await call("POST", address, body);
    } catch (error) {
      if (error.code !== "files_waiting") throw error;
      await new Promise((resolve) => setTimeout(resolve, BUSY_MILLISECONDS));
    }
  }
}
