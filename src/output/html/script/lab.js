// The page of a study: adds to each part a chart of its effects, beside the table that is already there.

/**
 * @typedef {object} Effect
 * @property {string} case
 * @property {number | null} size_bytes
 * @property {boolean} baseline
 * @property {number} median
 * @property {number | null} ratio
 * @property {number | null} low
 * @property {number | null} high
 * @property {number[]} samples
 */
/** @typedef {{name: string, response: string, effects: Effect[]}} StudyPart */
/** @typedef {{effect: Effect, label: string, dots: number[]}} EffectRow `dots` are over the baseline's median. */

/** Round ratios, with 1 among them. @param {number} from @param {number} to @param {number} most */
function ratioTicks(from, to, most) {
  if (to / from < 4) return roundValues(from, to, most);
  return logValues(from, to, Math.log10(to / from) * 3 > most ? [1] : [1, 2, 5]);
}

/** @param {EffectRow} row @param {string} response */
function effectLines({ effect, label }, response) {
  const { median, samples, ratio, low, high } = effect;
  const value = response.endsWith("_us") ? showTime(median) : showNumber(median);
  const interval = low !== null && high !== null ? ` (${showNumber(low)} to ${showNumber(high)})` : "";
  const against = ratio === null ? "The baseline" : `${showNumber(ratio)} × the baseline${interval}`;
  return [label, `${value}, the median of ${counted(samples.length, "sample")}`, against];
}

/** An effect whose interval leaves 1 out has a colour. @param {Effect} effect */
function effectColour({ low, high }) {
  return low !== null && high !== null && (low > 1 || high < 1) ? "series-0" : "series-6";
}

/** @param {EffectRow[]} rows @param {string} response @param {number} width @returns {Drawing} */
function drawEffects(rows, response, width) {
  const pitch = 27.5;
  const left = Math.min(width / 2, 16 + 7 * largest(rows.map((row) => row.label.length)));
  const letters = Math.floor((left - 16) / 7);
  const frame = { left, right: width - 14, top: 2, bottom: 2 + rows.length * pitch };
  const all = rows.flatMap(({ effect, dots }) => [...dots, effect.low ?? 1, effect.high ?? 1]);
  const margin = Math.max((largest(all) / smallest(all)) ** 0.04, 1.01);
  const [from, to] = [smallest(all) / margin, largest(all) * margin];
  const x = logScale(from, to, frame.left, frame.right);
  /** @param {number} row */
  const middle = (row) => frame.top + (row + 0.5) * pitch;

  const marks = rows.flatMap(({ effect, dots }, row) => {
    const [y, ratio, colour] = [middle(row) - 3, effect.ratio ?? 1, effectColour(effect)];
    const [low, high] = [x(effect.low ?? ratio), x(effect.high ?? ratio)];
    return [
      svg("path", { class: "solid other", d: dots.map((dot) => box(x(dot) - 0.75, y + 6, 1.5, 6)).join("") }),
      svg("path", { class: `line ${colour}`, d: `M${low} ${y - 4}v8m0 -4H${high}m0 -4v8` }),
      svg("circle", { class: `solid estimate ${colour}`, cx: x(ratio), cy: y, r: 4 }),
    ];
  });
  const labels = rows.map(({ label }, row) => ({
    at: middle(row),
    text: label.length > letters ? `…${label.slice(1 - letters)}` : label,
  }));
  const ticks = ratioTicks(from, to, (frame.right - left) / 55).map((at) => ({
    at: x(at),
    text: showExact(at),
  }));
  return {
    height: frame.bottom + 44,
    parts: [
      bottomAxis(frame, { title: `${response}, as a multiple of the baseline's`, ticks, grid: true }),
      leftAxis(frame, { title: "", ticks: labels }),
      svg("path", { class: "moment", d: `M${x(1)} ${frame.top}V${frame.bottom}` }),
      ...marks,
    ],
    ...rowReadout(frame, rows.length, (row) => effectLines(rows[row], response)),
  };
}

/** Those that have a baseline to be held against. @param {Effect[]} effects @returns {EffectRow[]} */
function effectRows(effects) {
  const baselines = new Map(effects.filter((each) => each.baseline).map((each) => [each.size_bytes, each]));
  return effects.flatMap((effect) => {
    const baseline = baselines.get(effect.size_bytes);
    if (!baseline || smallest([...baseline.samples, ...effect.samples]) <= 0) return [];
    const label = effect.case + (effect.size_bytes === null ? "" : ` at ${showBytes(effect.size_bytes)}`);
    return { effect, label, dots: effect.samples.map((sample) => sample / baseline.median) };
  });
}

function drawStudy() {
  /** @type {StudyPart[]} */
  const parts = JSON.parse(document.getElementById("data")?.textContent ?? "");
  for (const { name, response, effects } of parts) {
    const section = document.getElementById(`part-${name}`);
    document.querySelector("nav")?.append(html("a", { href: `#part-${name}` }, name));
    const pair = section?.querySelector(".pair");
    const rows = effectRows(effects);
    if (!pair || rows.length < 2) continue;
    const plot = new Plot(`The effects in ${name}`, (width) => drawEffects(rows, response, width));
    const keys = [
      swatch("series-0", "Differs"),
      swatch("series-6", "May not differ"),
      swatch("other", "A sample"),
    ];
    pair.prepend(
      figure("Each effect with its 95% interval", plot.element, html("div", { class: "keys" }, ...keys)),
    );
  }
  document.querySelector("nav")?.append(themeButton());
  for (const plot of Plot.all) plot.fit();
}

drawStudy();
