// @ts-check
// Sends the files that are chosen or dropped, and says what became of each.

import { completeCounts, refresh } from "./live.js";
import { all, counted, fetchPage, make, scriptHeaders } from "./page.js";

const UPLOADS_AT_ONCE = 3;
const KEPT_COMMENT = `comment ${location.pathname}`;

/** @typedef {{ file: File, folder: string }} Chosen */
/** @typedef {"waiting" | "stored" | "repeated" | "failed"} State */
/** @typedef {Chosen & { input: HTMLInputElement, row: HTMLLIElement, state: State, mayRepeat: boolean }} Upload */

/** @type {Upload[]} */
const uploads = [];
const summary = make("p", { role: "status" });
const retryAll = make("button", { type: "button", onclick: () => run(inState("failed")) }, "Try those again");
const list = make("ul", { tabIndex: 0, ariaLabel: "Uploads" });

/** @param {State} state */
function inState(state) {
  return uploads.filter((upload) => upload.state === state);
}

function commentBox() {
  const box = document.querySelector("#comment");
  return box instanceof HTMLInputElement ? box : undefined;
}

/**
 * Sends a file as a new document or, where the input names a revision, as a new version.
 * @param {Upload} upload
 * @param {HTMLProgressElement} bar
 * @returns {Promise<XMLHttpRequest>}
 */
function send({ input, file, folder, mayRepeat }, bar) {
  const request = new XMLHttpRequest();
  const { upload = "", revision } = input.dataset;
  const comment = commentBox();
  const query = comment ? `?${new URLSearchParams({ comment: comment.value, file_name: file.name })}` : "";
  const path = `${input.dataset.folder}/${folder}`.split("/").filter(Boolean).join("/");
  // The server stores one document for a key, however often it is sent.
  const key = mayRepeat ? undefined : `upload ${file.size} ${file.lastModified} ${path}/${file.name}`;
  const form = new FormData();
  form.append("metadata", JSON.stringify({ name: file.name, folder: path, import_key: key }));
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
    request.onloadend = () => resolve(request);
  });
}

/**
 * @param {XMLHttpRequest} answer
 * @param {HTMLInputElement} input
 * @returns {[State, string]}
 */
function outcomeOf({ status, response }, { dataset }) {
  if (status === 201 || (status === 200 && dataset.revision)) return ["stored", "Stored"];
  if (status === 200) return ["repeated", response?.case === dataset.case ? "Already in this case" : "Uploaded before, and since moved to another case"];
  const detail = response?.detail;
  // It may have been stored all the same.
  if (!detail) return ["failed", "The server did not answer"];
  if (status === 409 && detail.startsWith("this file")) return ["repeated", "Uploaded before, and since deleted or changed"];
  if (status === 412) return ["failed", "The document has changed since this page was shown. Reload the page, and choose the file again unless it is among the versions"];
  return ["failed", `Not stored: ${detail.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (/** @type {string} */ time) => new Date(time).toLocaleString())}`];
}

/** @param {Upload} upload */
async function attempt(upload) {
  const bar = make("progress", { value: 0, ariaLabel: upload.file.name });
  upload.row.replaceChildren(make("span", {}, upload.file.name), bar);
  const answer = await send(upload, bar);
  // The page has to be reloaded.
  if (answer.status === 412) sessionStorage.setItem(KEPT_COMMENT, commentBox()?.value ?? "");
  const [state, text] = outcomeOf(answer, upload.input);
  upload.state = state;
  bar.replaceWith(make("span", { className: state === "failed" ? "failed" : "quiet" }, text));
  if (state === "repeated") {
    const again = () => run([Object.assign(upload, { mayRepeat: true })]);
    upload.row.append(make("button", { type: "button", className: "plain", onclick: again }, "Store another copy"));
  }
  // What needs attention comes first.
  if (state !== "stored") list.prepend(upload.row);
  list.prepend(...inState("failed").map(({ row }) => row));
  summarise();
}

function summarise() {
  const parts = [`${inState("stored").length} of ${counted(uploads.length, "file")} stored`];
  if (inState("repeated").length > 0) parts.push(`${inState("repeated").length} uploaded before`);
  if (inState("failed").length > 0) parts.push(`${inState("failed").length} failed`);
  summary.textContent = `${parts.join(", ")}.`;
  summary.className = inState("failed").length > 0 ? "failed" : "";
  retryAll.hidden = inState("failed").length === 0;
}

/** @param {Upload[]} batch */
async function run(batch) {
  const isRetry = batch.some((upload) => upload.state === "failed");
  for (const upload of batch) upload.state = "waiting";
  summarise();
  // For the token of a new sign-in. If this fails, so do the uploads, which say why.
  if (isRetry) await fetchPage("/").catch(() => undefined);
  const waiting = [...batch];
  const work = async () => {
    for (let next = waiting.shift(); next; next = waiting.shift()) await attempt(next);
  };
  await Promise.all(Array.from({ length: UPLOADS_AT_ONCE }, work));
  if (inState("waiting").length > 0 || inState("failed").length === uploads.length) return;

  const firstPage = new URL(location.href);
  for (const name of ["after", "before", "version", "attachment"]) firstPage.searchParams.delete(name);
  firstPage.hash = "";
  const regions = all("[data-listing]");
  if (regions.length === 0) return location.assign(firstPage);
  history.replaceState(null, "", firstPage);
  await refresh(firstPage.href, regions).then(completeCounts, () => undefined);
}

/**
 * @param {HTMLInputElement} input
 * @param {Chosen[]} files
 */
function start(input, files) {
  if (files.length === 0) return;
  // The last round stays only while it has something to do.
  if (inState("waiting").length + inState("failed").length === 0) {
    uploads.length = 0;
    list.replaceChildren();
  }
  /** @type {Upload[]} */
  const batch = files.map((chosen) => ({ ...chosen, input, row: make("li", {}, chosen.file.name), state: "waiting", mayRepeat: false }));
  uploads.push(...batch);
  list.append(...batch.map(({ row }) => row));
  document.querySelector("#uploads")?.replaceChildren(make("div", { className: "bar" }, summary, retryAll), list);
  run(batch);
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
    start(input, (await Promise.all(found)).flat());
  });
}

export function acceptUploads() {
  const comment = commentBox();
  if (comment) {
    comment.value ||= sessionStorage.getItem(KEPT_COMMENT) ?? "";
    sessionStorage.removeItem(KEPT_COMMENT);
  }
  for (const input of document.querySelectorAll("input")) {
    if (!input.dataset.upload) continue;
    if (input.closest("[data-drop]")) acceptDrops(input);
    input.addEventListener("change", () => {
      const files = [...(input.files ?? [])].map((file) => ({ file, folder: file.webkitRelativePath.slice(0, -file.name.length) }));
      input.value = "";
      start(input, files);
    });
  }
  addEventListener("beforeunload", (event) => {
    if (inState("waiting").length > 0) event.preventDefault();
  });
}
