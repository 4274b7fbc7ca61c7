// @ts-check
// One page in the viewer: its image, its words, and what is marked on it.

import { make, messageOf, request } from "./page.js";

/** The server keeps images of these widths. */
const WIDTHS = [600, 1000, 1400, 2000, 3000, 4000];
/** OCR is not started for a page that is only scrolled past. */
const WORDS_AFTER_MS = 150;
const SMALLEST_AREA = 0.004;

/** @typedef {{ x: number, y: number, width: number, height: number }} Area */
/** @typedef {{ text: string, area: Area, ends_line: boolean }} Word */
/** @typedef {(path: string, parameters?: Record<string, string>) => URL} Address */

const ruler = make("canvas").getContext("2d");
if (ruler) ruler.font = "100px sans-serif";

/**
 * @param {HTMLElement} element
 * @param {Area} area
 */
export function place(element, { x, y, width, height }) {
  Object.assign(element.style, { left: `${100 * x}%`, top: `${100 * y}%`, width: `${100 * width}%`, height: `${100 * height}%` });
  return element;
}

export class Sheet {
  /**
   * @param {number} number
   * @param {{ width: number, height: number }} size
   * @param {Address} address
   */
  constructor(number, size, address) {
    this.number = number;
    this.shape = size.width / size.height;
    this.address = address;
    this.image = make("img", { alt: `Page ${number}`, draggable: false, hidden: true });
    this.words = make("div", { className: "words" });
    this.areas = make("div", { className: "areas" });
    this.remark = make("p", { className: "remark" });
    /** It turns inside its slot. */
    this.paper = make("div", { className: "paper" }, this.image, this.words, this.areas, this.remark);
    this.slot = make("div", { className: "slot" }, this.paper);
    this.slot.dataset.page = String(number);
    this.imageWidth = 0;
    /** The query that its words are loaded for. @type {string | undefined} */
    this.query = undefined;
    this.loading = new AbortController();
    this.wordsLoaded = Promise.resolve();

    this.image.onload = () => {
      this.image.hidden = false;
      this.remark.textContent = "";
    };
    this.image.onerror = () => this.explainFailure();
  }

  /**
   * @param {number} width of its slot, in pixels
   * @param {number} turns clockwise quarters
   */
  layOut(width, turns) {
    const isSideways = turns % 2 === 1;
    const height = isSideways ? width * this.shape : width / this.shape;
    Object.assign(this.slot.style, { width: `${width}px`, height: `${height}px` });
    Object.assign(this.paper.style, { width: `${isSideways ? height : width}px`, height: `${isSideways ? width : height}px`, rotate: `${90 * turns}deg` });
  }

  /**
   * Loads what it lacks at its present size.
   * @param {string} query
   */
  async load(query) {
    const width = WIDTHS.find((width) => width >= this.paper.offsetWidth * devicePixelRatio) ?? Math.max(...WIDTHS);
    if (width > this.imageWidth) {
      this.imageWidth = width;
      this.image.src = this.address(`/${this.number}`, { width: String(width) }).href;
    }
    if (this.query !== query) {
      this.stop();
      this.query = query;
      this.wordsLoaded = this.loadWords(query, this.loading.signal);
    }
    await this.wordsLoaded;
  }

  /**
   * @param {string} query
   * @param {AbortSignal} signal
   */
  async loadWords(query, signal) {
    await new Promise((resolve) => setTimeout(resolve, WORDS_AFTER_MS));
    try {
      const { words, marked } = await (await request(this.address(`/${this.number}/words`, { q: query }), signal)).json();
      this.showWords(words, new Set(marked));
    } catch (failure) {
      if (!signal.aborted) this.paper.title = `Its text cannot be selected. ${messageOf(failure)}`;
    }
  }

  stop() {
    this.query = undefined;
    this.loading.abort();
    this.loading = new AbortController();
  }

  async explainFailure() {
    this.imageWidth = 0;
    this.remark.textContent = await request(this.image.src).then(() => "This page did not load. Scroll away and back to try again.", messageOf);
  }

  /**
   * Unseen text over the image, stretched to each word's width, which can be selected.
   * @param {Word[]} words
   * @param {Set<number>} marked
   */
  showWords(words, marked) {
    const elements = words.flatMap(({ text, area, ends_line }, position) => {
      const word = make(marked.has(position) ? "mark" : "span", {}, text, ends_line ? "" : " ");
      const naturalWidth = ((ruler?.measureText(text).width ?? 0) / 100) * area.height;
      const stretch = naturalWidth > 0 ? (area.width * this.shape) / naturalWidth : 1;
      place(word, { ...area, width: area.width / stretch });
      Object.assign(word.style, { fontSize: `${100 * area.height}cqh`, scale: `${stretch} 1` });
      return ends_line ? [word, make("br")] : [word];
    });
    this.words.replaceChildren(...elements);
  }

  /**
   * Follows a drag until it ends. A mere click gives nothing.
   * @param {PointerEvent} start
   * @returns {Promise<Area | undefined>}
   */
  drag(start) {
    const { paper } = this;
    // Offsets are measured on the paper itself, however it is turned.
    const across = (/** @type {PointerEvent} */ event) => Math.min(Math.max(event.offsetX / paper.offsetWidth, 0), 1);
    const down = (/** @type {PointerEvent} */ event) => Math.min(Math.max(event.offsetY / paper.offsetHeight, 0), 1);
    const [left, top] = [across(start), down(start)];
    const areaTo = (/** @type {PointerEvent} */ event) => ({
      x: Math.min(left, across(event)),
      y: Math.min(top, down(event)),
      width: Math.abs(across(event) - left),
      height: Math.abs(down(event) - top),
    });
    const outline = this.areas.appendChild(place(make("div", { className: "area" }), areaTo(start)));
    paper.setPointerCapture(start.pointerId);
    paper.onpointermove = (event) => place(outline, areaTo(event));
    return new Promise((resolve) => {
      paper.onpointerup = paper.onpointercancel = (event) => {
        paper.onpointermove = paper.onpointerup = paper.onpointercancel = null;
        outline.remove();
        const area = areaTo(event);
        resolve(event.type === "pointerup" && Math.min(area.width, area.height) >= SMALLEST_AREA ? area : undefined);
      };
    });
  }
}
