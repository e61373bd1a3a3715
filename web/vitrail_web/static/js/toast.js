// One message at a time, at the foot of the window.

const toast = document.querySelector("#toast");

export function showToast(message, { bad = false } = {}) {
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
