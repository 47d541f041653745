// What is typed into any form that posts is kept, in this tab, until that form has been accepted or the text discarded.
// So it outlasts another form's answer, Back, a reload, a new log-in, and a refusal after which its form is gone.

{
  const FIELDS = "textarea[name], select[name], input[name]:not([type=hidden], [type=password], [type=file], [type=submit])";
  const MOST_KEPT = 500;

  // `drafts` has one entry for each changed field; `sent` names the form whose answer is awaited, and its page.
  const memory = { drafts: [], sent: null };
  function remember() {
    try {
      sessionStorage.setItem("anneal-drafts", JSON.stringify(memory));
    } catch {} // storage is full or forbidden: the server still gives back a refused form
  }
  function recall() {
    try {
      Object.assign(memory, JSON.parse(sessionStorage.getItem("anneal-drafts")));
    } catch {}
  }
  function forget(drafts) {
    memory.drafts = memory.drafts.filter((draft) => !drafts.includes(draft));
    remember();
  }

  const here = () => location.pathname + location.search;
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const button = (text, onclick) => make("button", { type: "button", className: "small", onclick }, text);

  const posts = (form) => form?.getAttribute("method") === "post";
  const actionOf = (form) => (form.getAttribute("action") ?? here()).split("#")[0];
  const formsTo = (action) => [...document.forms].filter((form) => posts(form) && actionOf(form) === action);
  const anyVersion = (action) => action.replace(/@\d+/, "");
  const fieldsOf = (form) => [...form.querySelectorAll(FIELDS)];
  const nameOf = (field) => (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name);
  const labelOf = (field) => (field.labels[0]?.querySelector("span") ?? field.labels[0])?.textContent.trim() || field.ariaLabel || field.name;
  const hiddenValues = (form) => [...form.querySelectorAll("[type=hidden]:not([name=csrf])")].map((field) => field.value).join();
  const named = (form, name) => fieldsOf(form).filter((field) => nameOf(field) === name);

  function read(fields) {
    const [field] = fields;
    if (field.type === "radio") return fields.find((radio) => radio.checked)?.value ?? "";
    return field.type === "checkbox" ? field.checked : field.value;
  }
  function asServed(fields) {
    const [field] = fields;
    if (field.type === "radio") return fields.find((radio) => radio.defaultChecked)?.value ?? "";
    if (field.options) return ([...field.options].find((option) => option.defaultSelected) ?? field.options[0])?.value;
    return field.type === "checkbox" ? field.defaultChecked : field.defaultValue;
  }
  function write(fields, value) {
    const field = fields.find((each) => each.type === "radio" && each.value === value) ?? fields[0];
    if (field.type === "radio") field.checked = field.value === value;
    else field[field.type === "checkbox" ? "checked" : "value"] = value;
    for (let part = field; (part = part.parentElement.closest("details")); ) part.open = true;
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
  }

  // Forms with one address and the same fields, one for each row of a list, differ in their hidden values.
  const belongs = (draft, form) => draft.action === actionOf(form) && (draft.row === null || draft.row === hiddenValues(form));
  const formOf = (draft) => formsTo(draft.action).find((form) => belongs(draft, form) && named(form, draft.name).length);

  function keep({ target: field }) {
    if (!field.matches?.(FIELDS) || !posts(field.form)) return;
    const [action, name] = [actionOf(field.form), nameOf(field)];
    const fields = named(field.form, name);
    if (!fields.length) return;
    const earlier = memory.drafts.find((draft) => draft.name === name && belongs(draft, field.form));
    const [value, original] = [read(fields), earlier?.original ?? asServed(fields)];
    const row = formsTo(action).filter((form) => named(form, name).length).length > 1 ? hiddenValues(field.form) : null;
    const label = field.type === "radio" ? field.closest("fieldset")?.querySelector("legend")?.textContent ?? name : labelOf(field);
    const text = field.type === "radio" ? labelOf(field) : field.type === "checkbox" ? (value ? "Yes" : "No") : field.selectedOptions?.[0]?.text;
    if (value !== original) memory.drafts = [...memory.drafts, { page: here(), action, row, name, label, text, value, original }].slice(-MOST_KEPT);
    forget([earlier]);
  }

  function noteSent(event) {
    const form = event.target;
    if (!posts(form) || event.defaultPrevented || form.elements.token) return;
    const [action, names] = [actionOf(form), [...new Set(fieldsOf(form).map(nameOf))]];
    if (action === "/logout") Object.assign(memory, { drafts: [], sent: null });
    else memory.sent = { page: here(), action, names, hidden: hiddenValues(form), label: event.submitter?.textContent.trim() };
    remember();
  }

  // A form that was accepted is answered with a redirect; one that asks for a view, such as a try, with a page.
  function settle(sent) {
    const answer = document.body.dataset.form;
    const [arrival] = performance.getEntriesByType("navigation");
    const own = (draft) => draft.action === sent.action && [null, sent.hidden].includes(draft.row);
    const drafts = memory.drafts.filter((draft) => own(draft) && sent.names.includes(draft.name));
    if (answer) {
      // Back and a reload then ask for the form's page, and do not send the form again.
      history.replaceState(null, "", sent.page + location.hash);
    } else if (arrival?.type === "navigate" && arrival.redirectCount) {
      forget(drafts);
    }
    if (answer === "answered") {
      for (const draft of drafts) {
        const form = formOf(draft); // the answer may have rearranged its fields, so it knows best
        if (form) draft.value = read(named(form, draft.name));
      }
    }
    if (document.getElementById("resumed")) pointAt(sent);
  }

  function pointAt(sent) {
    const forms = formsTo(sent.action).filter((form) => sent.names.every((name) => named(form, name).length));
    const form = forms.find((each) => hiddenValues(each) === sent.hidden) ?? forms[0];
    if (!form) return;
    form.classList.add("resumed");
    for (let part = form; (part = part.parentElement.closest("details")); ) part.open = true;
    const pressed = [...form.querySelectorAll("button")].find((each) => each.textContent.trim() === sent.label);
    if (pressed) document.getElementById("resumed").append(" ", button("Go to the form", () => pressed.focus()));
  }

  function restore(sent) {
    const restored = new Set();
    // Filling in one field may bring on others, as when a list gains a record.
    for (let waiting = memory.drafts, ready; (ready = waiting.filter(formOf)).length; ) {
      waiting = waiting.filter((draft) => !ready.includes(draft));
      for (const draft of ready) {
        const form = formOf(draft);
        if (!form) continue;
        if (asServed(named(form, draft.name)) !== draft.value) {
          write(named(form, draft.name), draft.value);
          restored.add(form);
        } else if (!document.body.dataset.form) {
          forget([draft]); // it has been saved some other way
        } else if (draft.action !== sent?.action) {
          restored.add(form); // another form took it along, and the answer shows it again
        }
      }
    }
    for (const form of restored) {
      const note = make("p", { className: "unsaved" }, "Kept as you typed it, and not saved. ");
      note.append(button("Discard", () => {
        const drafts = memory.drafts.filter((draft) => formOf(draft) === form);
        for (const draft of drafts) write(named(form, draft.name), draft.original);
        note.remove();
      }));
      form.append(note);
    }
  }

  // Text whose field is gone is shown to copy, and offered to the same form of another version of its patch.
  function showHomeless() {
    const heirOf = (draft) => [...document.forms].find(
      (form) => posts(form) && draft.row === null && anyVersion(actionOf(form)) === anyVersion(draft.action) && named(form, draft.name).length,
    );
    const isShown = (draft) => (draft.page === here() && document.body.dataset.form !== "answered") || heirOf(draft);
    const drafts = memory.drafts.filter((draft) => isShown(draft) && !formOf(draft));
    if (!drafts.length) return;
    const panel = make("section", { className: "card stack typed", id: "typed" }, make("h2", {}, "What you typed, which is not saved"));
    for (const { label, text, value } of drafts) {
      panel.append(make("div", {}, make("p", { className: "quiet" }, label), make("p", { className: "message" }, (text ?? value) || "(emptied)")));
    }
    const dismiss = (done) => (forget(done), panel.remove(), showHomeless());
    const movable = drafts.filter(heirOf);
    const move = () => {
      for (const draft of movable) write(named(heirOf(draft), draft.name), draft.value);
      dismiss(movable);
      named(heirOf(movable[0]), movable[0].name)[0].focus();
    };
    const choices = movable.length ? [button("Put it in this version's form", move)] : [];
    panel.append(make("div", { className: "row" }, ...choices, button("Discard", () => dismiss(drafts))));
    const main = document.querySelector("main");
    main.insertBefore(panel, main.querySelector(":scope > :not(.banner)"));
  }

  // After the pages' own scripts, which may follow the fields.
  addEventListener("DOMContentLoaded", () => {
    recall();
    for (const type of ["input", "change"]) addEventListener(type, keep);
    addEventListener("submit", noteSent);
    addEventListener("pageshow", (event) => event.persisted && recall());
    if (document.getElementById("token")) {
      if (!document.body.dataset.form) memory.sent = null; // the redirect that led here accepted nothing
      else if (memory.sent) history.replaceState(null, "", memory.sent.page);
      return remember();
    }
    const { sent } = memory;
    if (sent) settle(sent);
    memory.sent = null;
    remember();
    restore(sent);
    showHomeless();
  });
}
