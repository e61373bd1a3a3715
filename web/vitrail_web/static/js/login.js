// When a login has ended, ask for the token in place, so that nothing on the page is lost.

let asking;

/** Resolves to whether the person logged in. Requests that fail together share one question. */
export function logInAgain() {
  return (asking ??= ask().finally(() => (asking = null)));
}

function ask() {
  const dialog = document.querySelector("#login")?.content.firstElementChild.cloneNode(true);
  if (!dialog) return Promise.resolve(location.reload()); // The server has gained a token since.
  document.body.append(dialog);
  dialog.addEventListener("submit", async (event) => {
    if (event.submitter?.formMethod === "dialog") return;
    event.preventDefault();
    const body = new URLSearchParams(new FormData(event.target));
    const answer = await fetch(event.target.action, { method: "POST", body, redirect: "manual" }).catch(() => null);
    if (answer?.type === "opaqueredirect") return dialog.close("yes");
    const page = new DOMParser().parseFromString((await answer?.text()) ?? "", "text/html");
    dialog.querySelector("[role=alert]").textContent = page.querySelector("[role=alert]")?.textContent ?? "Vitrail is not answering.";
  });
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
