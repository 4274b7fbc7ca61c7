// @ts-check
// Uploads, suggestions, live regions and local times. Everything else works without it.

const UPLOADS_AT_ONCE = 3;
const REFRESH_MS = 1000;
const scriptHeaders = { "casestore-csrf": document.body.dataset.csrf ?? "" };

/** @typedef {{ file: File, folder: string }} Chosen */

/** @param {Document} page */
function localiseTimes(page) {
  for (const time of page.querySelectorAll("time")) {
    const timeStyle = time.closest("[data-day]") ? undefined : "short";
    time.title = time.textContent ?? "";
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle });
  }
}

/** Tells the server where days begin and end. A query that it has answered without knowing is asked again. */
function shareTimeZone() {
  const cookie = `casestore_time_zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}`;
  const isSet = () => document.cookie.split("; ").includes(cookie);
  if (isSet()) return;
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs HTTPS.
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  if (isSet() && /[?&](q|by|from|to)=[^&]/.test(location.search)) location.reload();
}

/**
 * Changes only what differs, so that focus and a click under way survive.
 * @param {Node} shown
 * @param {Node} fresh
 */
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element) || shown.nodeName !== fresh.nodeName) {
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

async function keepLive() {
  const region = document.querySelector("[data-live]");
  if (!region) return;
  if (!document.hidden) {
    const html = await fetch(location.href, { headers: scriptHeaders }).then(
      (response) => response.text(),
      () => "",
    );
    const page = new DOMParser().parseFromString(html, "text/html");
    const fresh = page.getElementById(region.id);
    localiseTimes(page);
    if (fresh) update(region, fresh);
    region.classList.toggle("stale", !fresh);
  }
  setTimeout(keepLive, REFRESH_MS);
}

/** @param {HTMLInputElement} input */
async function suggest(input) {
  const typed = input.value;
  const response = await fetch(`/suggestions?q=${encodeURIComponent(typed)}`, { headers: scriptHeaders });
  /** @type {{ case: string, title: string | null }[]} */
  const cases = response.ok ? await response.json() : [];
  if (input.value === typed) input.list?.replaceChildren(...cases.map((it) => new Option(it.title ?? "", it.case)));
}

/**
 * Sends a file as a new document or, where the input names a revision, as a new version.
 * @param {HTMLInputElement} input
 * @param {Chosen} chosen
 * @param {HTMLProgressElement} bar
 * @returns {Promise<string>} why it failed, or nothing
 */
function send(input, { file, folder }, bar) {
  const request = new XMLHttpRequest();
  const { upload = "", revision } = input.dataset;
  const comment = document.querySelector("#comment");
  const query = comment instanceof HTMLInputElement ? `?comment=${encodeURIComponent(comment.value)}` : "";
  const form = new FormData();
  form.append("metadata", JSON.stringify({ name: file.name, folder: `${input.dataset.folder}/${folder}` }));
  form.append("content", file);
  request.open("POST", upload + query);
  for (const [name, value] of Object.entries(scriptHeaders)) request.setRequestHeader(name, value);
  if (revision) request.setRequestHeader("if-match", `"${revision}"`);
  request.responseType = "json";
  request.upload.onprogress = (event) => {
    bar.value = event.loaded / Math.max(event.total, 1);
  };
  request.send(revision ? file : form);
  return new Promise((resolve) => {
    request.onloadend = () => {
      const isStored = request.status === 200 || request.status === 201;
      resolve(isStored ? "" : (request.response?.detail ?? "it did not reach the server; try again"));
    };
  });
}

let uploading = 0;
let hasFailure = false;

/**
 * @param {HTMLInputElement} input
 * @param {Chosen[]} files
 */
async function uploadAll(input, files) {
  uploading += files.length;
  const waiting = files.map((chosen) => {
    const row = document.createElement("li");
    const bar = Object.assign(document.createElement("progress"), { value: 0, ariaLabel: chosen.file.name });
    row.append(Object.assign(document.createElement("span"), { textContent: chosen.file.name }), bar);
    document.querySelector("#uploads")?.append(row);
    return { chosen, bar };
  });
  const work = async () => {
    for (let next = waiting.shift(); next; next = waiting.shift()) {
      const failure = await send(input, next.chosen, next.bar);
      const [className, textContent] = failure ? ["failed", `Not stored: ${failure}`] : ["quiet", "Stored"];
      next.bar.replaceWith(Object.assign(document.createElement("span"), { className, textContent }));
      hasFailure ||= failure !== "";
      uploading -= 1;
    }
  };
  await Promise.all(Array.from({ length: UPLOADS_AT_ONCE }, work));
  // After a failure the list stays, so that it can be read.
  if (files.length > 0 && uploading === 0 && !hasFailure) location.assign(location.href.replace(/[?&](after|before)=[^&]*|#.*/g, ""));
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Chosen[]>}
 */
async function filesUnder(entry) {
  if (entry.isFile) {
    /** @type {File} */
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [{ file, folder: entry.fullPath.slice(0, -entry.name.length) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {Chosen[]} */
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return found;
    for (const inner of entries) found.push(...(await filesUnder(inner)));
  }
}

/** @param {HTMLInputElement} input */
function acceptDrops(input) {
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", async (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    const found = [...event.dataTransfer.items].map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      if (entry?.isDirectory) return filesUnder(entry);
      return file ? [{ file, folder: "" }] : [];
    });
    await uploadAll(input, (await Promise.all(found)).flat());
  });
}

for (const input of document.querySelectorAll("input")) {
  if (input.list) input.addEventListener("input", () => suggest(input));
  if (input.closest("[data-drop]")) acceptDrops(input);
  if (!input.dataset.upload) continue;
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])].map((file) => ({ file, folder: "" }));
    input.value = "";
    return uploadAll(input, files);
  });
}
document.querySelector("[data-tick-all]")?.addEventListener("change", ({ target }) => {
  for (const box of document.querySelectorAll("input")) {
    if (box.getAttribute("form") === "bulk") box.checked = target instanceof HTMLInputElement && target.checked;
  }
});

/** Forms with `data-once` that are on their way, which a second click must not send again. */
const sent = new Set();
addEventListener("pageshow", () => sent.clear());

addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement)) return;
  const question = form.dataset.confirm;
  if (sent.has(form) || (question && !confirm(question))) event.preventDefault();
  else if ("once" in form.dataset) sent.add(form);
});
addEventListener("beforeunload", (event) => {
  if (uploading > 0) event.preventDefault();
});
addEventListener("keydown", (event) => {
  const box = document.querySelector("[role=search] [type=search]");
  if (event.key !== "/" || document.activeElement?.matches("input, textarea, select")) return;
  event.preventDefault();
  if (box instanceof HTMLInputElement) box.select();
});
// What was opened stays open from one page of a search to the next.
for (const details of document.querySelectorAll("details")) {
  const name = details.dataset.keptOpen;
  if (!name) continue;
  details.open ||= sessionStorage.getItem(`open ${name}`) === "true";
  details.addEventListener("toggle", () => sessionStorage.setItem(`open ${name}`, String(details.open)));
}
shareTimeZone();
localiseTimes(document);
setTimeout(keepLive, REFRESH_MS);
