// @ts-check
// Parts of a page that are brought up to date while it is open.

import { all, fetchPage, localiseTimes, make, messageOf } from "./page.js";

const REFRESH_MS = 1000;
const FROZEN_AFTER_MS = 5000;

/**
 * Changes only what differs, so that focus and a click under way survive. An element that has come to stand for
 * another thing is replaced, and takes neither along.
 * @param {Node} shown
 * @param {Node} fresh
 */
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element) || shown.nodeName !== fresh.nodeName || shown.getAttribute("data-key") !== fresh.getAttribute("data-key")) {
    shown.parentNode?.replaceChild(fresh.cloneNode(true), shown);
    return;
  }
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) shown.setAttribute(name, value);
  for (const extra of [...shown.childNodes].slice(fresh.childNodes.length)) extra.remove();
  for (const [place, child] of fresh.childNodes.entries()) {
    const counterpart = shown.childNodes[place];
    if (counterpart) update(counterpart, child);
    else shown.append(child.cloneNode(true));
  }
}

/**
 * Takes these regions from the page at an address.
 * @param {string} address
 * @param {HTMLElement[]} regions
 * @param {AbortSignal} [signal]
 */
export async function refresh(address, regions, signal) {
  const page = await fetchPage(address, signal);
  localiseTimes(page);
  for (const region of regions) {
    const fresh = page.getElementById(region.id);
    if (fresh) update(region, fresh);
  }
}

const warning = make("p", { className: "notice error", role: "alert" });

export async function keepLive() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    const [region] = all("[data-live]");
    if (!region) return;
    if (document.hidden) continue;
    try {
      await refresh(location.href, [region], AbortSignal.timeout(FROZEN_AFTER_MS));
      warning.remove();
    } catch (failure) {
      const text = `${messageOf(failure)} What is shown here is out of date.`;
      if (warning.textContent !== text) warning.textContent = text;
      if (!warning.isConnected) document.querySelector("main")?.prepend(warning);
    }
  }
}

/** A large case is first shown with the counts of its newest documents, which say so. */
export async function completeCounts() {
  const link = document.querySelector("a[data-whole]");
  if (link instanceof HTMLAnchorElement) await refresh(link.href, all("[data-counts]")).catch(() => undefined);
}
