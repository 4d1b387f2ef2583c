// Scales, ticks and axes.

/** @typedef {{left: number, right: number, top: number, bottom: number}} Frame */
/** @typedef {{at: number, text: string, marked?: boolean}} Tick `at` is in pixels. */
/** @typedef {{title: string, ticks: Tick[], grid?: boolean}} Axis */
/** @typedef {(value: number) => number} Scale */

/** @param {number} from @param {number} to @param {number} start @param {number} end @returns {Scale} */
function linearScale(from, to, start, end) {
  return (value) => start + ((value - from) / (to - from)) * (end - start);
}

/** @param {number} from @param {number} to @param {number} start @param {number} end @returns {Scale} */
function logScale(from, to, start, end) {
  const scale = linearScale(Math.log(from), Math.log(to), start, end);
  return (value) => scale(Math.log(value));
}

/** The first of 1, 2 or 5 times a power of ten that is at least `value`. @param {number} value */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** Round values from `from` to `to`, no more than about `most`. @param {number} from @param {number} to @param {number} most */
function roundValues(from, to, most) {
  const step = roundUp((to - from) / Math.max(most, 1));
  const values = [];
  for (let count = Math.ceil(from / step); count <= to / step + 1e-9; ++count) values.push(count * step);
  return values;
}

/** The factors times each power of ten. @param {number} from @param {number} to @param {number[]} factors */
function logValues(from, to, factors) {
  const values = [];
  for (let power = Math.floor(Math.log10(from)); 10 ** power <= to; ++power)
    values.push(...factors.map((factor) => factor * 10 ** power));
  return values.filter((value) => value >= from && value <= to);
}

/**
 * A horizontal axis of time, in the unit that suits its length.
 * @param {string} title @param {number} from @param {number} to @param {Frame} frame @returns {Axis}
 */
function timeAxis(title, from, to, frame) {
  const unit = unitFor(TIME_UNITS, to - from);
  const x = linearScale(from, to, frame.left, frame.right);
  const values = roundValues(from, to, (frame.right - frame.left) / 70);
  return {
    title: `${title} (${unit.name})`,
    ticks: values.map((value) => ({ at: x(value), text: showExact(value / unit.size) })),
  };
}

/**
 * Ticks at every rank, or every so many, and always at the marked ones.
 * @param {number} count @param {Scale} place @param {number} room The pixels that a label needs.
 * @param {number[]} marked
 */
function rankTicks(count, place, room, marked) {
  const pitch = Math.abs(place(count) - place(0)) / count;
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(room / pitch)));
  const regular = Array.from({ length: Math.ceil(count / step) }, (_, at) => at * step);
  /** @type {Tick[]} */
  const ticks = [];
  for (const rank of [...marked, ...regular]) {
    const at = place(rank);
    if (ticks.some((tick) => Math.abs(tick.at - at) < room * 0.8)) continue;
    ticks.push({ at, text: String(rank), marked: marked.includes(rank) });
  }
  return ticks;
}

/** @param {Tick} tick @param {Attributes} place */
function tickLabel(tick, place) {
  return svg("text", { class: tick.marked ? "tick culprit" : "tick", ...place }, tick.text);
}

/** Needs 44 pixels below the frame. @param {Frame} frame @param {Axis} axis */
function bottomAxis(frame, axis) {
  const lines = axis.ticks.map(
    ({ at }) => `M${at} ${axis.grid ? frame.top : frame.bottom}V${frame.bottom + 4}`,
  );
  const middle = (frame.left + frame.right) / 2;
  return svg(
    "g",
    { class: "axis", "text-anchor": "middle" },
    svg("path", { class: "rule", d: `M${frame.left} ${frame.bottom}H${frame.right}${lines.join("")}` }),
    ...axis.ticks.map((tick) => tickLabel(tick, { x: tick.at, y: frame.bottom + 18 })),
    svg("text", { class: "title", x: middle, y: frame.bottom + 38 }, axis.title),
  );
}

/** @param {Frame} frame @param {Axis} axis */
function leftAxis(frame, axis) {
  const lines = axis.ticks.map(
    ({ at }) => `M${frame.left - 4} ${at}H${axis.grid ? frame.right : frame.left}`,
  );
  const turned = `translate(12 ${(frame.top + frame.bottom) / 2}) rotate(-90)`;
  return svg(
    "g",
    { class: "axis", "text-anchor": "end" },
    svg("path", { class: "rule", d: lines.join("") }),
    ...axis.ticks.map((tick) => tickLabel(tick, { x: frame.left - 8, y: tick.at + 4 })),
    svg("text", { class: "title", transform: turned, "text-anchor": "middle" }, axis.title),
  );
}
