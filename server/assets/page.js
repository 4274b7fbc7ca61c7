// @ts-check
// What the other scripts share: elements, requests, and times.

/** Has the server answer with a problem document, and not with a page. */
export const scriptHeaders = { "casestore-csrf": document.body.dataset.csrf ?? "" };

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * An element that the page's template is known to have.
 * @template {Element} Kind
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => Kind} kind
 */
export function need(parent, selector, kind) {
  const element = parent.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * @param {string} selector
 * @param {ParentNode} parent
 */
export function all(selector, parent = document) {
  return [...parent.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text */
function sentence(text) {
  // A file's name keeps its letter case.
  const first = /^\S+\.\S/.test(text) ? text.charAt(0) : text.charAt(0).toUpperCase();
  return `${first}${text.slice(1).replace(/\.$/, "")}.`;
}

/**
 * Fetches from this site. What it throws has a message for people.
 * @param {string | URL} address
 * @param {AbortSignal} [signal]
 */
export async function request(address, signal) {
  const response = await fetch(address, { headers: scriptHeaders, signal }).catch(() => undefined);
  if (!response) throw new Error("The server is not answering.");
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(sentence(problem.detail ?? "the server is not answering"));
}

/**
 * A page of this site as it is now. Later requests carry its token, since a new sign-in changes that.
 * @param {string} address
 * @param {AbortSignal} [signal]
 */
export async function fetchPage(address, signal) {
  const page = new DOMParser().parseFromString(await (await request(address, signal)).text(), "text/html");
  scriptHeaders["casestore-csrf"] = page.body.dataset.csrf ?? "";
  return page;
}

/** @param {unknown} failure */
export function messageOf(failure) {
  return failure instanceof Error ? failure.message : String(failure);
}

/** @param {Document} page */
export function localiseTimes(page) {
  for (const time of page.querySelectorAll("time")) {
    const timeStyle = time.closest("[data-day]") ? undefined : "short";
    time.title = time.textContent ?? "";
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle });
  }
}
