// Builds the page's elements. Text enters only as text nodes, so no name from a job can become markup.

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} Kind
 * @param {Kind} element @param {Attributes} attributes @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * A rectangle as part of a path. One path for each colour draws far faster than an element for each cell.
 * @param {number} x @param {number} y @param {number} width @param {number} height
 */
function box(x, y, width, height) {
  return `M${x.toFixed(1)} ${y.toFixed(1)}h${width.toFixed(1)}v${height.toFixed(1)}h${(-width).toFixed(1)}z`;
}

/** @param {string} label @param {() => void} action @param {Attributes} attributes */
function button(label, action, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} label @param {string[]} options @param {(index: number) => void} choose */
function chooser(label, options, choose) {
  const select = html("select", {}, ...options.map((option) => html("option", {}, option)));
  select.addEventListener("change", () => choose(select.selectedIndex));
  return html("label", {}, label, select);
}

/** @param {string} id @param {string} title @param {string} lead @param {Child[]} children */
function section(id, title, lead, ...children) {
  return html(
    "section",
    { id },
    html("h2", {}, title),
    lead && html("p", { class: "lead" }, lead),
    ...children,
  );
}

/** @param {string} colour A class that sets --colour. @param {string} label */
function swatch(colour, label) {
  return html("span", { class: "key" }, html("i", { class: colour }), label);
}

/**
 * @param {string[]} headings @param {Child[][]} rows
 * @param {number} firstNumeric The columns from this one on are aligned as numbers.
 */
function table(headings, rows, firstNumeric = headings.length) {
  /** @param {"th" | "td"} tag @param {Child[]} cells */
  const row = (tag, cells) =>
    html(
      "tr",
      {},
      ...cells.map((cell, at) => html(tag, at >= firstNumeric ? { class: "number" } : {}, cell ?? "–")),
    );
  const body = html("tbody");
  for (const cells of rows) body.append(row("td", cells));
  return html("div", { class: "table" }, html("table", {}, html("thead", {}, row("th", headings)), body));
}

/**
 * Content that is built only when it is opened: a large job's tables have thousands of rows.
 * @param {string} summary @param {() => Node} make
 */
function folded(summary, make) {
  const details = html("details", {}, html("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(make()), { once: true });
  return details;
}

function themeButton() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} dark */
  const apply = (dark) => {
    root.classList.toggle("dark", dark);
    toggle.textContent = dark ? "Light theme" : "Dark theme";
  };
  const toggle = button("", () => apply(!root.classList.contains("dark")), { id: "theme" });
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
  return toggle;
}
