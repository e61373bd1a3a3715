// One message at a time, at the foot of the window.

const BRIEF_MILLISECONDS = 4000;
const toast = document.querySelector("#toast");
let timer;

export function showToast(message, { bad = false, brief = false } = {}) {
  clearTimeout(timer);
  if (brief) timer = setTimeout(hideToast, BRIEF_MILLISECONDS);
  toast.hidden = false;
  toast.classList.toggle("bad", bad);
  toast.querySelector("span").textContent = message;
}

export function showError(error) {
  showToast(error.message, { bad: true });
}

export function hideToast() {
  toast.hidden = true;
}

toast.querySelector("button").addEventListener("click", hideToast);
addEventListener("pagehide", hideToast);
