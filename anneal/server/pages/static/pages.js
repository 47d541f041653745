// Conveniences only: every page works without this file.

// `/login#TOKEN` fills the form. A fragment never reaches a server's log, and is taken out of the history here.
const token = document.getElementById("token");
function fillToken() {
  if (!token) return;
  if (location.hash.startsWith("#anneal_")) {
    token.value = location.hash.slice(1);
    history.replaceState(null, "", location.pathname + location.search);
  }
  token.form.action = token.form.action.split("#")[0] + location.hash; // any other fragment is a place on the page wanted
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
  if (event.target.getAttribute("method") !== "post" || event.defaultPrevented) return;
  if (event.target.querySelector("[aria-busy]")) event.preventDefault();
  else event.submitter?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll("[aria-busy]")) button.removeAttribute("aria-busy");
});

// A link to a section would otherwise scroll an error out of sight.
addEventListener("load", () => document.querySelector("[role=alert]")?.focus());

// On a phone a table's rows become blocks (phone.css), so each cell needs its column's heading.
for (const table of document.querySelectorAll("table.list, table.diff")) {
  const headings = [...(table.tHead?.rows[0]?.cells ?? [])].map((cell) => cell.textContent.trim());
  for (const row of table.querySelectorAll(":scope > tbody > tr")) {
    if (row.cells.length !== headings.length) continue;
    for (const cell of row.cells) cell.dataset.column = headings[cell.cellIndex];
  }
}
