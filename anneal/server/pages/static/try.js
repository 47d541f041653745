// Trying a call takes along what is typed in the edit forms, so that it is tried and then shown again.

(() => {
  const tryForm = document.querySelector("#try form");
  const sentBefore = new Set(JSON.parse(document.getElementById("try").dataset.sent));
  const editForms = document.querySelectorAll("#edit form");

  function isEdited(control) {
    if (!control.name || ["hidden", "submit", "fieldset"].includes(control.type)) return false;
    if (sentBefore.has(control.name)) return true;
    if (control.options) return control.selectedIndex !== Math.max(0, [...control.options].findIndex((o) => o.defaultSelected));
    if (["checkbox", "radio"].includes(control.type)) return control.checked !== control.defaultChecked;
    return control.value !== control.defaultValue;
  }

  tryForm.addEventListener("formdata", ({ formData }) => {
    const own = new Set(formData.keys());
    for (const form of [...editForms].filter((each) => [...each.elements].some(isEdited))) {
      for (const [name, value] of new FormData(form)) if (!own.has(name)) formData.append(name, value);
      formData.set("unsaved", "1");
    }
  });

  for (const form of editForms) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Try before saving" });
    button.addEventListener("click", () => tryForm.requestSubmit(tryForm.querySelector("#try-it")));
    [...form.querySelectorAll("button")].at(-1)?.after(" ", button);
  }
})();
