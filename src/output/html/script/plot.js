// What every chart has: a drawing that follows its width, and a read-out for the pointer and the keyboard.

/** @typedef {{x: number, y: number, lines: Child[], outline: string}} Readout `outline` is a path. */
/**
 * @typedef {object} Drawing
 * @property {number} height
 * @property {Child[]} parts
 * @property {(x: number, y: number) => Readout | null} point What lies under the pointer.
 * @property {(right: number, down: number) => Readout | null} step Moves the keyboard's cursor.
 */

/** @type {Record<string, [right: number, down: number] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

class Plot {
  /** @type {Plot[]} */
  static all = [];

  /** @param {string} label @param {(width: number) => Drawing} draw */
  constructor(label, draw) {
    this.draw = draw;
    /** @type {Drawing | null} */
    this.drawing = null;
    this.width = 0;
    this.picture = svg("svg", { "aria-hidden": "true" });
    this.cursor = svg("path", { class: "cursor" });
    this.tip = html("div", { class: "tip", role: "status" });
    const about = { role: "application", "aria-label": `${label}. The arrow keys read its values.` };
    this.element = html("div", { class: "plot", tabindex: 0, ...about }, this.picture, this.tip);
    this.listen();
    Plot.all.push(this);
  }

  listen() {
    const { element } = this;
    // Drawing changes the height, which inside the observer's own call would count as a loop.
    new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(element);
    element.addEventListener("pointermove", (event) => this.show(this.drawing?.point(...this.place(event))));
    element.addEventListener("pointerleave", () => this.show(null));
    element.addEventListener("blur", () => this.show(null));
    element.addEventListener(
      "focus",
      () => element.matches(":focus-visible") && this.show(this.drawing?.step(0, 0)),
    );
    element.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.show(null);
      const arrow = ARROWS[event.key];
      if (!arrow || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.show(this.drawing?.step(...arrow));
    });
  }

  /** @param {MouseEvent} event @returns {[number, number]} */
  place(event) {
    const corner = this.element.getBoundingClientRect();
    return [event.clientX - corner.left, event.clientY - corner.top];
  }

  fit() {
    if (this.element.clientWidth === this.width || this.element.clientWidth === 0) return;
    this.width = this.element.clientWidth;
    this.redraw();
  }

  redraw() {
    this.drawing = this.draw(this.width);
    this.picture.replaceChildren();
    const size = { viewBox: `0 0 ${this.width} ${this.drawing.height}` };
    filled(this.picture, size, [...this.drawing.parts, this.cursor]);
    this.show(null);
  }

  /** @param {Readout | null | undefined} readout */
  show(readout) {
    this.cursor.setAttribute("d", readout?.outline ?? "");
    this.tip.replaceChildren(...(readout?.lines ?? []).map((line) => html("div", {}, line)));
    if (!readout) return;
    const gap = 14;
    const { offsetWidth, offsetHeight } = this.tip;
    const fits = readout.x + gap + offsetWidth <= this.width;
    const lowest = this.element.clientHeight - offsetHeight;
    this.tip.style.left = `${Math.max(0, fits ? readout.x + gap : readout.x - gap - offsetWidth)}px`;
    this.tip.style.top = `${Math.min(readout.y + gap, lowest)}px`;
  }
}

/**
 * The read-out of a chart with a row for each item.
 * @param {Frame} frame @param {number} rows @param {(row: number) => string[]} describe
 * @returns {Pick<Drawing, "point" | "step">}
 */
function rowReadout({ left, right, top, bottom }, rows, describe) {
  const pitch = (bottom - top) / rows;
  let chosen = 0;
  /** @param {number} row @param {number} x */
  const read = (row, x) => {
    chosen = clamp(row, 0, rows - 1);
    const y = top + chosen * pitch;
    return { x, y: y + pitch / 2, lines: describe(chosen), outline: box(left, y, right - left, pitch) };
  };
  return {
    point: (x, y) => (y < top || y >= bottom ? null : read(Math.floor((y - top) / pitch), x)),
    step: (_, down) => read(chosen + down, (left + right) / 2),
  };
}

/** @param {string} caption @param {Child[]} children */
function figure(caption, ...children) {
  return html("figure", {}, html("figcaption", {}, caption), ...children);
}
