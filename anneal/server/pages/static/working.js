// A progress page asks how far the work is, and loads itself again only when there is something else to show.

{
  const LEAVING_MS = 30000; // after this, a navigation that began is taken to have been given up
  const { address } = document.getElementById("working").dataset;
  let leftAt = -Infinity;
  addEventListener("beforeunload", () => (leftAt = Date.now()));
  addEventListener("pageshow", () => (leftAt = -Infinity));

  async function hasMovedOn() {
    const response = await fetch(address, { headers: { "Anneal-Poll": "1" }, redirect: "manual" });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    const progress = fresh.getElementById("working");
    if (!progress || fresh.title !== document.title) return true;
    const shown = document.getElementById("working");
    if (!shown.isEqualNode(progress)) shown.replaceChildren(...progress.childNodes);
    return false;
  }

  async function poll() {
    // Loading this page would cancel the one that the person has just asked for.
    if ((await hasMovedOn().catch(() => false)) && Date.now() - leftAt > LEAVING_MS) {
      history.replaceState(null, "", address + location.hash);
      location.reload();
    } else setTimeout(poll, 500);
  }
  setTimeout(poll, 200);
}
