// Conveniences only: every page works without this file.

// `/login#TOKEN` fills the form. A fragment never reaches a server's log, and is taken out of the history here.
const token = document.getElementById("token");
function fillToken() {
  if (token && location.hash.length > 1) {
    token.value = location.hash.slice(1);
    history.replaceState(null, "", location.pathname + location.search);
  }
}
addEventListener("hashchange", fillToken);
fillToken();

// Of all the tools' fields in a correction, show and send only those of the chosen one.
const tool = document.querySelector("select[name=tool]");
function showChosenTool() {
  for (const fields of document.querySelectorAll("[data-tool]")) {
    fields.hidden = fields.disabled = fields.dataset.tool !== tool.value;
  }
}
if (tool) {
  tool.addEventListener("change", showChosenTool);
  addEventListener("pageshow", showChosenTool);
  showChosenTool();
}

// Checking and learning take a while: show that, and ignore a second click.
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.querySelector("[aria-busy]")) event.preventDefault();
  else event.submitter?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll("[aria-busy]")) button.removeAttribute("aria-busy");
});

// A link to a section would otherwise scroll an error out of sight.
addEventListener("load", () => document.querySelector("[role=alert]")?.focus());
