// Lists of records that grow, and faults beside their fields. Without this file a list gains one record at a time.

{
  // A list ends in a spare record. Once that is opened or typed in, it is a record and a new spare follows it.
  function makeGrowing(spare) {
    const blank = spare.cloneNode(true);
    const { list, label } = spare.dataset;
    const number = Number(spare.dataset.number);
    function use() {
      if (!spare.classList.contains("spare")) return;
      spare.classList.remove("spare");
      spare.querySelector("summary").textContent = `${label} ${number + 1}`;
      const renamed = (name) => name.replace(`${list}.${number}.`, () => `${list}.${number + 1}.`);
      for (const field of blank.querySelectorAll("[name]")) field.name = renamed(field.name);
      for (const inner of blank.querySelectorAll("[data-list]")) inner.dataset.list = renamed(inner.dataset.list);
      blank.dataset.number = number + 1;
      spare.after(blank);
      for (const next of [blank, ...blank.querySelectorAll(".spare")]) makeGrowing(next);
    }
    spare.addEventListener("input", use);
    spare.querySelector("summary").addEventListener("click", (event) => {
      if (!spare.classList.contains("spare")) return;
      event.preventDefault();
      use();
      spare.open = true;
      spare.querySelector("input, select, textarea")?.focus();
    });
  }
  for (const spare of document.querySelectorAll(".record.spare")) makeGrowing(spare);

  // The page's alert moves to the field that it is about, and the characters at fault are selected.
  const fault = document.querySelector(".field-fault");
  const alert = document.querySelector("[role=alert]");
  if (fault && alert) {
    const said = fault.querySelector(".banner");
    alert.id = said.id;
    said.replaceWith(alert);
    for (let part = fault; (part = part.parentElement.closest("details")); ) part.open = true;
    const { start, end } = fault.dataset;
    if (start !== end) document.querySelector("[aria-invalid]")?.setSelectionRange(start, end);
  }

  // The conversation beside a correction opens at the step, with what led to it above.
  const step = document.querySelector(".conversation [aria-current]");
  if (step) {
    const frame = step.closest(".conversation");
    const seen = Math.max(frame.clientHeight / 2, Math.min(frame.clientHeight, innerHeight - frame.getBoundingClientRect().top));
    frame.scrollTop = step.offsetTop - Math.max(seen / 3, seen - step.offsetHeight - 24);
  }
}
