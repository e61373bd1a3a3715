// Words and the weight of structure belong to the mode Subject. In other modes they leave the form.

const fields = document.querySelector("#subject-fields");

fields?.form.addEventListener("change", () => {
  fields.disabled = fields.hidden = fields.form.elements.mode.value !== "subject";
});
