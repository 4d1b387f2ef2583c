// Numbers as people read them: three significant digits and a unit.

const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
// Enough for the ticks of a timeline zoomed to its limit, and too few to show rounding errors.
const ALL_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 12 });

/** @typedef {{name: string, size: number}} Unit */
const TIME_UNITS = [
  { name: "µs", size: 1 },
  { name: "ms", size: 1e3 },
  { name: "s", size: 1e6 },
];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => ({ name, size: 1024 ** power }));

/** The largest unit of which `value` is at least one. @param {Unit[]} units @param {number} value */
function unitFor(units, value) {
  return units.reduce((best, unit) => (Math.abs(value) >= unit.size * 0.9995 ? unit : best));
}

/** @param {number} value */
function showNumber(value) {
  return Math.abs(value) >= 1000 ? showExact(Math.round(value)) : THREE_DIGITS.format(value);
}

/** Adding 0 turns -0 into 0. @param {number} value */
function showExact(value) {
  return ALL_DIGITS.format(value + 0);
}

/** @param {Unit[]} units @param {number} value */
function showIn(units, value) {
  const unit = unitFor(units, value);
  return `${showNumber(value / unit.size)} ${unit.name}`;
}

/** @param {number} us */
const showTime = (us) => showIn(TIME_UNITS, us);
/** @param {number} bytes */
const showBytes = (bytes) => showIn(BYTE_UNITS, bytes);
/** @param {number} gbps */
const showSpeed = (gbps) => `${showNumber(gbps)} GB/s`;

/** @param {number} part @param {number} whole */
function showShare(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.5 ? "<1%" : `${Math.round(percent)}%`;
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${showExact(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/** Math.max takes only so many arguments. @param {number[]} values */
function largest(values) {
  return values.reduce((most, value) => Math.max(most, value), -Infinity);
}

/** @param {number[]} values */
function smallest(values) {
  return values.reduce((least, value) => Math.min(least, value), Infinity);
}
