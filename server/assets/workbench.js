// @ts-check
// Ties viewers to the forms around them: notes, redaction boxes, the order of pages, and two files side by side.

import { all, make, need } from "./page.js";
import { Viewer } from "./viewer.js";

/** @typedef {import("./sheet.js").Area} Area */

/** @param {Area} area */
function writeArea({ x, y, width, height }) {
  return [x, y, width, height].map((share) => share.toFixed(5)).join(",");
}

/** @param {string} text */
function readArea(text) {
  const [x, y, width, height] = text.split(",").map(Number);
  return { x, y, width, height };
}

/** @param {Viewer} viewer */
function showNotes(viewer) {
  for (const note of all(".note[data-page]")) {
    const page = Number(note.dataset.page);
    const area = note.dataset.area ? readArea(note.dataset.area) : undefined;
    if (area) viewer.overlay(make("div", { className: "area noted", title: need(note, "p", HTMLElement).innerText }), page, area);
    need(note, "a", HTMLElement).addEventListener("click", (event) => {
      event.preventDefault();
      viewer.goTo(page, area?.y);
      viewer.desk.focus();
    });
  }
}

/**
 * @param {Viewer} viewer
 * @param {HTMLElement} button
 */
function markForNote(viewer, button) {
  const form = need(document, "[data-note-form]", HTMLFormElement);
  const pageBox = need(form, "[name=page]", HTMLInputElement);
  const areaBox = need(form, "[name=area]", HTMLInputElement);
  const outline = make("div", { className: "area" });
  const show = () => (areaBox.value ? viewer.overlay(outline, Number(pageBox.value), readArea(areaBox.value)) : outline.remove());
  const setMarking = (/** @type {boolean} */ isOn) => {
    button.ariaPressed = String(isOn);
    viewer.setMarking(isOn ? keep : undefined);
  };
  const keep = (/** @type {number} */ page, /** @type {Area} */ area) => {
    pageBox.value = String(page);
    areaBox.value = writeArea(area);
    show();
    setMarking(false);
    need(form, "textarea", HTMLElement).focus();
  };
  button.addEventListener("click", () => setMarking(!viewer.onArea));
  // The area belongs to the page that it was drawn on.
  pageBox.addEventListener("input", () => {
    areaBox.value = "";
    show();
  });
  show();
}

/** @param {HTMLElement} row one of a bundle's documents */
function acceptBoxes(row) {
  const field = need(row, "[name=boxes]", HTMLInputElement);
  const button = need(row, "[data-draw]", HTMLElement);
  const boxes = new Set(field.value.split(" ").filter(Boolean));
  const save = () => {
    field.value = [...boxes].join(" ");
    button.textContent = boxes.size > 0 ? `Draw boxes (${boxes.size})` : "Draw boxes";
  };
  /**
   * @param {Viewer} viewer
   * @param {string} box
   */
  const show = (viewer, box) => {
    const [page, area] = box.split(":");
    const cover = make("button", { type: "button", className: "area cover", ariaLabel: `Remove this box on page ${page}` });
    cover.onclick = () => {
      boxes.delete(box);
      cover.remove();
      save();
    };
    viewer.overlay(cover, Number(page), readArea(area));
  };
  button.addEventListener("click", async () => {
    const viewer = await openBoard(row);
    for (const box of boxes) show(viewer, box);
    viewer.setMarking((page, area) => {
      const box = `${page}:${writeArea(area)}`;
      boxes.add(box);
      show(viewer, box);
      save();
    });
  });
  need(row, "[data-remove]", HTMLElement).addEventListener("click", () => row.remove());
  save();
}

/** @param {HTMLElement} row */
async function openBoard(row) {
  const dialog = need(document, "dialog", HTMLDialogElement);
  const board = need(dialog, "[data-board]", HTMLElement);
  need(dialog, "h2", HTMLElement).textContent = `Redact ${row.dataset.name}`;
  board.replaceChildren(need(dialog, "template", HTMLTemplateElement).content.cloneNode(true));
  const root = need(board, ".viewer", HTMLElement);
  root.dataset.pages = row.dataset.source;
  dialog.showModal();
  const viewer = new Viewer(root);
  await viewer.ready;
  return viewer;
}

/**
 * Its items move by their buttons, or are dragged by their pictures. A form sends them in the order that they stand.
 * @param {HTMLElement} list
 */
function makeSortable(list) {
  const itemAt = (/** @type {EventTarget | null} */ target) => (target instanceof Element ? target.closest("li") : null);
  list.addEventListener("click", ({ target }) => {
    const item = itemAt(target);
    if (!item || !(target instanceof HTMLElement && target.dataset.move)) return;
    // The neighbour moves, so that the button keeps the focus.
    const neighbour = target.dataset.move === "1" ? item.nextElementSibling : item.previousElementSibling;
    if (neighbour) item.insertAdjacentElement(target.dataset.move === "1" ? "beforebegin" : "afterend", neighbour);
    item.scrollIntoView({ block: "nearest" });
  });
  /** @type {HTMLElement | null} */
  let dragged = null;
  list.addEventListener("dragstart", ({ target }) => {
    dragged = target instanceof HTMLImageElement ? itemAt(target) : null;
  });
  list.addEventListener("dragover", (event) => dragged && event.preventDefault());
  list.addEventListener("drop", (event) => {
    const over = itemAt(event.target);
    if (!dragged || !over) return;
    event.preventDefault();
    const isLater = dragged.compareDocumentPosition(over) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (over !== dragged) over.insertAdjacentElement(isLater ? "afterend" : "beforebegin", dragged);
  });
  list.addEventListener("dragend", () => {
    dragged = null;
  });
}

/** @param {HTMLInputElement} together */
function compare(together) {
  const panes = all(".preview .sheets, .preview > pre");
  /** The one that has just been moved along, whose scroll event is only an echo. @type {HTMLElement | undefined} */
  let follower;
  for (const pane of panes) {
    pane.addEventListener("scroll", () => {
      const other = panes.find((other) => other !== pane);
      const isEcho = follower === pane;
      follower = undefined;
      if (isEcho || !together.checked || !other || other.scrollTop === pane.scrollTop) return;
      follower = other;
      other.scrollTo(pane.scrollLeft, pane.scrollTop);
    });
  }
  // Another document has versions of its own.
  for (const form of all("[data-side]")) {
    need(form, "select", HTMLElement).addEventListener("change", () => form.querySelector("label:has([type=number])")?.remove());
  }
}

export async function startWorkbench() {
  const viewers = all(".viewer").map((root) => new Viewer(root));
  all("[data-sortable]").forEach(makeSortable);
  all("[data-bundle] [data-source]").forEach(acceptBoxes);
  document.querySelector(".preview pre mark")?.scrollIntoView({ block: "nearest" });
  const together = document.querySelector("[data-together]");
  if (together instanceof HTMLInputElement) compare(together);
  if (viewers.length !== 1) return;

  const [viewer] = viewers;
  // With one viewer on the page, its keys work without a click into it.
  addEventListener("keydown", (event) => event.target === document.body && viewer.press(event));
  await viewer.ready;
  showNotes(viewer);
  for (const button of all("[data-mark]")) markForNote(viewer, button);
}
