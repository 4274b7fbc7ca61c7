// @ts-check
// Shows a file's pages, and loads each as it is reached. Its markup is in templates/document/viewer.html.

import { counted, make, messageOf, need, request } from "./page.js";
import { Sheet, place } from "./sheet.js";

const ZOOMS = [0.25, 0.33, 0.5, 0.67, 0.8, 1, 1.25, 1.5, 2, 3, 4];
const MARGIN_PIXELS = 16;
const THUMBNAIL_WIDTH = "200";

/** @type {Record<string, string>} */
const KEYS = { ArrowLeft: "previous", PageUp: "previous", ArrowRight: "next", PageDown: "next", Home: "first", End: "last", "-": "smaller", "+": "larger", "=": "larger", 0: "fit", r: "turn", R: "turn" };

/** @typedef {import("./sheet.js").Area} Area */

export class Viewer {
  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    this.desk = need(root, ".sheets", HTMLElement);
    this.strip = need(root, ".strip", HTMLElement);
    this.numberBox = need(root, "[data-number]", HTMLInputElement);
    this.findBox = need(root, "[data-find]", HTMLInputElement);
    /** @type {Sheet[]} */
    this.sheets = [];
    /** Those in or near the window. @type {Set<Sheet>} */
    this.near = new Set();
    this.current = 1;
    this.zoom = 1;
    this.turns = 0;
    /** What is marked, and the pages that have it. */
    this.query = "";
    /** @type {number[]} */
    this.matches = [];
    /** Where `goTo` left the scroll bar, which may be short of the page's top. */
    this.restingTop = -1;
    /** While it is set, dragging marks an area. @type {((page: number, area: Area) => void) | undefined} */
    this.onArea = undefined;
    this.ready = this.open();
  }

  /** @type {import("./sheet.js").Address} */
  address = (path, parameters = {}) => {
    const url = new URL(this.root.dataset.pages ?? "", location.href);
    url.pathname += path;
    for (const [name, value] of Object.entries(parameters)) if (value) url.searchParams.set(name, value);
    return url;
  };

  async open() {
    try {
      /** @type {{ sizes: { width: number, height: number }[] }} */
      const { sizes } = await (await request(this.address(""))).json();
      this.sheets = sizes.map((size, position) => new Sheet(position + 1, size, this.address));
    } catch (failure) {
      this.root.classList.add("failed-to-draw");
      this.desk.replaceChildren(make("div", { className: "empty" }, make("h2", {}, "No preview"), make("p", {}, messageOf(failure))));
      return;
    }
    this.desk.replaceChildren();
    for (const sheet of this.sheets) {
      this.desk.append(sheet.slot);
      this.strip.append(this.thumbnailOf(sheet));
    }
    this.root.classList.toggle("single", this.sheets.length === 1);
    need(this.root, "[data-count]", HTMLElement).textContent = `of ${this.sheets.length}`;
    this.numberBox.max = String(this.sheets.length);
    this.layOut();
    this.goTo(Number(this.root.dataset.start) || 1);
    this.listen();
    if (this.findBox.value) this.find();
  }

  /** @param {Sheet} sheet */
  thumbnailOf({ number, shape }) {
    const image = make("img", { loading: "lazy", alt: "" });
    image.style.aspectRatio = String(shape);
    image.src = this.address(`/${number}`, { width: THUMBNAIL_WIDTH }).href;
    return make("button", { type: "button", tabIndex: -1, ariaLabel: `Go to page ${number}`, onclick: () => this.goTo(number) }, image, String(number));
  }

  listen() {
    const approach = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) {
          const sheet = this.sheetAt(target);
          if (sheet) this.setNear(sheet, isIntersecting);
        }
      },
      { root: this.desk, rootMargin: "50% 0px" },
    );
    for (const sheet of this.sheets) approach.observe(sheet.slot);
    new ResizeObserver(() => this.layOut()).observe(this.desk);

    this.desk.addEventListener("scroll", () => this.followScroll());
    this.desk.addEventListener("pointerdown", (event) => this.markArea(event));
    this.numberBox.addEventListener("change", () => this.goTo(Number(this.numberBox.value)));
    this.findBox.addEventListener("keydown", (event) => event.key === "Enter" && this.find());
    this.findBox.addEventListener("input", () => this.findBox.value || this.find());
    this.root.addEventListener("keydown", (event) => this.press(event));
    this.root.addEventListener("click", ({ target }) => target instanceof HTMLElement && this.act(target.dataset.do ?? ""));
  }

  /** @param {EventTarget | null} target */
  sheetAt(target) {
    const slot = target instanceof Element ? target.closest(".slot") : null;
    return slot instanceof HTMLElement ? this.sheets[Number(slot.dataset.page) - 1] : undefined;
  }

  /**
   * @param {Sheet} sheet
   * @param {boolean} isNear
   */
  setNear(sheet, isNear) {
    if (isNear) {
      this.near.add(sheet);
      return sheet.load(this.query);
    }
    this.near.delete(sheet);
    sheet.stop();
  }

  /** Pages are read from side to side, and a photo is seen whole. */
  fittingWidth() {
    const width = this.desk.clientWidth - 2 * MARGIN_PIXELS;
    if (!this.root.closest("[data-photo]")) return width;
    const { shape } = this.sheets[0];
    return Math.min(width, (this.desk.clientHeight - 3 * MARGIN_PIXELS) * (this.turns % 2 === 1 ? 1 / shape : shape));
  }

  /** Keeps the place that is being read. */
  layOut() {
    const { desk } = this;
    const slot = this.sheets[this.current - 1].slot;
    const share = slot.offsetHeight ? (desk.scrollTop - slot.offsetTop + MARGIN_PIXELS) / slot.offsetHeight : 0;
    const width = Math.max(this.fittingWidth(), 100) * this.zoom;
    for (const sheet of this.sheets) sheet.layOut(width, this.turns);
    desk.scrollTo((desk.scrollWidth - desk.clientWidth) / 2, slot.offsetTop - MARGIN_PIXELS + share * slot.offsetHeight);
    this.restingTop = desk.scrollTop;
    need(this.root, "[data-do=fit]", HTMLElement).textContent = `${Math.round(100 * this.zoom)}%`;
    for (const sheet of this.near) sheet.load(this.query);
  }

  /**
   * @param {number} number
   * @param {number} down how far down the page to look, from 0 to 1
   */
  goTo(number, down = 0) {
    this.setCurrent(Math.min(Math.max(Math.round(number) || 1, 1), this.sheets.length));
    const { slot } = this.sheets[this.current - 1];
    this.desk.scrollTop = slot.offsetTop - MARGIN_PIXELS + Math.max(down * slot.offsetHeight - this.desk.clientHeight / 3, 0);
    this.restingTop = this.desk.scrollTop;
  }

  followScroll() {
    if (this.desk.scrollTop === this.restingTop) return;
    const line = this.desk.scrollTop + this.desk.clientHeight / 3;
    this.setCurrent(Math.max(this.sheets.filter(({ slot }) => slot.offsetTop <= line).length, 1));
  }

  /** @param {number} number */
  setCurrent(number) {
    const [before, now] = [this.current, number].map((page) => /** @type {HTMLElement} */ (this.strip.children[page - 1]));
    Object.assign(before, { ariaCurrent: null, tabIndex: -1 });
    Object.assign(now, { ariaCurrent: "page", tabIndex: 0 });
    if (number !== this.current) this.strip.scrollTop = now.offsetTop - this.strip.clientHeight / 3;
    this.current = number;
    this.numberBox.value = String(number);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
    // Zoomed in, the arrows are needed to move about the page.
    const isPanning = this.zoom > 1 && event.key.startsWith("Arrow");
    if (!KEYS[event.key] || isTyping || isPanning || event.ctrlKey || event.metaKey || event.altKey || this.sheets.length === 0) return;
    event.preventDefault();
    this.act(KEYS[event.key]);
  }

  /** @param {string} action */
  act(action) {
    /** @type {Record<string, number>} */
    const pages = { previous: this.current - 1, next: this.current + 1, first: 1, last: this.sheets.length };
    /** @type {Record<string, number | undefined>} */
    const zooms = { smaller: ZOOMS[ZOOMS.indexOf(this.zoom) - 1], larger: ZOOMS[ZOOMS.indexOf(this.zoom) + 1], fit: 1 };
    if (action in pages) return this.goTo(pages[action]);
    if (action === "turn") this.turns = (this.turns + 1) % 4;
    this.zoom = zooms[action] ?? this.zoom;
    if (action) this.layOut();
  }

  /** Marks what the box holds, and goes to a page that has it. The same words again lead to the next such page. */
  async find() {
    const found = need(this.root, "[data-found]", HTMLElement);
    const query = this.findBox.value.trim();
    const isRepeat = query === this.query;
    try {
      if (!isRepeat) this.matches = (await (await request(this.address("", { q: query }))).json()).matches ?? [];
    } catch (failure) {
      found.textContent = messageOf(failure);
      return;
    }
    this.query = query;
    const page = this.matches.find((page) => page >= this.current + Number(isRepeat)) ?? this.matches[0];
    const position = `${this.matches.indexOf(page) + 1} of ${counted(this.matches.length, "page")}`;
    found.textContent = query && (page ? position : "On no page");
    for (const sheet of this.near) if (sheet.number !== page) sheet.load(query);
    if (page) await this.showMark(this.sheets[page - 1]);
  }

  /** @param {Sheet} sheet */
  async showMark(sheet) {
    this.goTo(sheet.number);
    const top = this.desk.scrollTop;
    await sheet.load(this.query);
    const mark = sheet.words.querySelector("mark");
    // Whoever has scrolled on meanwhile is left alone.
    if (mark && this.turns === 0 && this.desk.scrollTop === top) this.goTo(sheet.number, mark.offsetTop / sheet.paper.offsetHeight);
  }

  /** @param {((page: number, area: Area) => void) | undefined} onArea */
  setMarking(onArea) {
    this.onArea = onArea;
    this.root.classList.toggle("marking", onArea !== undefined);
  }

  /** @param {PointerEvent} event */
  async markArea(event) {
    const sheet = this.sheetAt(event.target);
    if (!this.onArea || event.target !== sheet?.paper) return;
    event.preventDefault();
    const area = await sheet.drag(event);
    if (area) this.onArea?.(sheet.number, area);
  }

  /**
   * Lays an element over an area of a page.
   * @param {HTMLElement} element
   * @param {number} page
   * @param {Area} area
   */
  overlay(element, page, area) {
    this.sheets[page - 1]?.areas.append(place(element, area));
    return element;
  }
}
