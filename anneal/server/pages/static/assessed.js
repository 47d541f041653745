// While checks are being renewed, fetch the page again and put in the parts marked `data-assessed`. What is typed stays.

const seenStatus = (page) => page.querySelector("[name=seen_status]")?.value;

async function awaitChecks() {
  const address = document.querySelector("[data-renewing]")?.dataset.renewing;
  if (!address) return;
  const response = await fetch(address).catch(() => null);
  if (!response?.ok) return setTimeout(awaitChecks, 5000);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  // Someone has decided meanwhile, or the login has ended. The buttons must keep the meaning that they were read with.
  if (response.redirected || seenStatus(fresh) !== seenStatus(document)) {
    document.querySelector("[data-renewing]").textContent = "This page is out of date. Reload it.";
    return;
  }
  if (!fresh.querySelector("[data-renewing]")) {
    for (const part of document.querySelectorAll("[data-assessed]")) {
      const renewed = fresh.querySelector(`[data-assessed="${part.dataset.assessed}"]`);
      if (renewed && !renewed.isEqualNode(part)) part.replaceWith(renewed);
    }
  }
  setTimeout(awaitChecks, 1000);
}
setTimeout(awaitChecks, 300);
