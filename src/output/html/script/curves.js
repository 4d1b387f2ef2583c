// Latency and bus bandwidth against size.

// With seven colours and four shapes, 28 lines differ, and neighbours differ without their colours.
const LINE_COLOURS = 7;
const MARKERS = [
  "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
  "m-3-3h6v6h-6z",
  "m0-4l4 7h-8z",
  "m0-4.2l4.2 4.2l-4.2 4.2l-4.2-4.2z",
];

/**
 * @typedef {object} Quantity
 * @property {string} name
 * @property {string} unit
 * @property {boolean} logarithmic
 * @property {(point: CurvePoint) => Estimate | null} of
 */
/** @type {Quantity[]} */
const QUANTITIES = [
  { name: "Latency", unit: "µs", logarithmic: true, of: (point) => point.time },
  { name: "Bus bandwidth", unit: "GB/s", logarithmic: false, of: (point) => point.bus_gbps },
];

/** @typedef {{size: number, value: Estimate, choice: string | null}} Dot */
/** @typedef {{index: number, name: string, dots: Dot[]}} Line */

/** @param {number} index */
function lineKey(index) {
  const look = { class: `line-key series-${index % LINE_COLOURS}`, viewBox: "0 0 22 10" };
  return svg("svg", look, svg("path", { class: "line", d: "M0 5H22" }), markers(index, ["11 5"]));
}

/** @param {number} index @param {string[]} places */
function markers(index, places) {
  const shape = MARKERS[index % MARKERS.length];
  return svg("path", { class: "solid", d: places.map((place) => `M${place}${shape}`).join("") });
}

/** @param {number[]} sizes In order. @param {Frame} frame */
function sizeAxis(sizes, frame) {
  const from = Math.floor(Math.log2(sizes[0]));
  const to = Math.ceil(Math.log2(sizes[sizes.length - 1]));
  const margin = Math.max(0.3, (to - from) / 40);
  const scale = logScale(2 ** (from - margin), 2 ** (to + margin), frame.left, frame.right);
  const step = [1, 2, 4, 5, 10].find((powers) => scale(2 ** powers) - scale(1) >= 54) ?? 20;
  const ticks = [];
  for (let power = Math.ceil(from / step) * step; power <= to; power += step) {
    ticks.push({ at: scale(2 ** power), text: showBytes(2 ** power) });
  }
  return { scale, title: "Size (bytes, log scale)", ticks, grid: true };
}

/** @param {Quantity} quantity @param {Dot[]} dots @param {Frame} frame */
function valueAxis(quantity, dots, frame) {
  const low = smallest(dots.map((dot) => dot.value[1])) / 1.3;
  const high = (largest(dots.map((dot) => dot.value[2])) || 1) * (quantity.logarithmic ? 1.3 : 1.05);
  const factors = high / low > 1000 ? [1] : high / low > 8 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
  const [scale, values] = quantity.logarithmic
    ? [logScale(low, high, frame.bottom, frame.top), logValues(low, high, factors)]
    : [linearScale(0, high, frame.bottom, frame.top), roundValues(0, high, 7)];
  const title = `${quantity.name} (${quantity.unit}${quantity.logarithmic ? ", log scale" : ""})`;
  return {
    scale,
    title,
    ticks: values.map((value) => ({ at: scale(value), text: showExact(value) })),
    grid: true,
  };
}

/** @param {Line} line @param {Scale} x @param {Scale} y */
function drawLine(line, x, y) {
  /** @param {number} part */
  const places = (part) =>
    line.dots.map((dot) => `${x(dot.size).toFixed(1)} ${y(dot.value[part]).toFixed(1)}`);
  const [middles, lows, highs] = [0, 1, 2].map(places);
  return svg(
    "g",
    { class: `curve series-${line.index % LINE_COLOURS}` },
    svg("path", { class: "band", d: `M${lows.join("L")}L${[...highs].reverse().join("L")}z` }),
    svg("path", { class: "whisker", d: lows.map((low, at) => `M${low}L${highs[at]}`).join("") }),
    svg("path", { class: "line", d: `M${middles.join("L")}` }),
    markers(line.index, middles),
  );
}

/** @param {Estimate} value */
const showInterval = (value) => `${showNumber(value[1])} – ${showNumber(value[2])}`;

/** @param {number} width @returns {Frame} */
const curveFrame = (width) => ({ left: 76, right: width - 16, top: 8, bottom: 290 });

/** @param {Quantity} quantity @param {Line[]} lines @param {number} width @returns {Drawing} */
function drawCurves(quantity, lines, width) {
  const frame = curveFrame(width);
  const height = frame.bottom + 44;
  const dots = lines.flatMap((line) => line.dots);
  if (dots.length === 0) {
    const remark = svg(
      "text",
      { class: "tick", x: width / 2, y: height / 2, "text-anchor": "middle" },
      "No values",
    );
    return { height, parts: [remark], point: () => null, step: () => null };
  }
  const sizes = [...new Set(dots.map((dot) => dot.size))].sort((one, other) => one - other);
  const x = sizeAxis(sizes, frame);
  const y = valueAxis(quantity, dots, frame);
  let chosen = 0;

  const read = () => {
    const size = sizes[chosen];
    const values = lines.flatMap(({ index, name, dots: own }) => {
      const dot = own.find((each) => each.size === size);
      if (!dot) return [];
      const text = `${name}: ${showNumber(dot.value[0])} ${quantity.unit} (${showInterval(dot.value)})`;
      const choice =
        dot.choice && !name.endsWith(dot.choice) && html("span", { class: "aside" }, ` ${dot.choice}`);
      return [html("span", {}, lineKey(index), text, choice)];
    });
    const outline = `M${x.scale(size)} ${frame.top}V${frame.bottom}`;
    return { x: x.scale(size), y: frame.top, lines: [showBytes(size), ...values], outline };
  };
  return {
    height,
    parts: [
      bottomAxis(frame, x),
      leftAxis(frame, y),
      ...lines.map((line) => drawLine(line, x.scale, y.scale)),
    ],
    point: (at) => {
      const distances = sizes.map((size) => Math.abs(x.scale(size) - at));
      chosen = distances.indexOf(smallest(distances));
      return read();
    },
    step: (right) => {
      chosen = clamp(chosen + right, 0, sizes.length - 1);
      return read();
    },
  };
}

/** @param {Curve[]} curves */
function curveTable(curves) {
  const rows = curves.flatMap(({ name, points }) =>
    points.map(({ size, samples, choice, time, bus_gbps, wrong }) => [
      name,
      choice,
      showBytes(size),
      showExact(samples),
      showNumber(time[0]),
      showInterval(time),
      bus_gbps && showNumber(bus_gbps[0]),
      bus_gbps && showInterval(bus_gbps),
      wrong === null ? null : showExact(wrong),
    ]),
  );
  const values = QUANTITIES.flatMap(({ name, unit }) => [`${name} (${unit})`, "Interval"]);
  return table(["Collective", "Algorithm", "Size", "Samples", ...values, "Wrong elements"], rows, 2);
}

/** @param {{name: string}[]} lines @param {boolean[]} shown @param {Plot[]} plots */
function lineToggles(lines, shown, plots) {
  const keys = lines.map(({ name }, index) => {
    const toggle = () => {
      shown[index] = !shown[index];
      key.setAttribute("aria-pressed", String(shown[index]));
      for (const plot of plots) plot.redraw();
    };
    const key = button(name, toggle, {
      "aria-pressed": String(shown[index]),
      title: "Show or hide this line",
    });
    key.prepend(lineKey(index));
    return key;
  });
  return html("div", { class: "keys" }, ...keys);
}

/** @param {Curves} curves */
function curveCharts(curves) {
  const shown = curves.lines.map(() => true);
  const plots = QUANTITIES.map((quantity) => {
    const lines = curves.lines.map(({ name, points }, index) => {
      const dots = points.flatMap((point) => {
        const value = quantity.of(point);
        return value && point.size > 0 ? [{ size: point.size, value, choice: point.choice }] : [];
      });
      return { index, name, dots };
    });
    const visible = () => lines.filter((line) => shown[line.index] && line.dots.length > 0);
    return new Plot(`${quantity.name} against size`, (width) => drawCurves(quantity, visible(), width));
  });
  return [
    lineToggles(curves.lines, shown, plots),
    html("div", { class: "pair" }, ...plots.map((plot) => plot.element)),
    folded("Table of values", () => curveTable(curves.lines)),
  ];
}

/** @param {Curves} curves */
function curvesSection(curves) {
  if (curves.lines.length === 0) return null;
  const lead = [
    curves.source === "recording" &&
      "From the job's own collectives after warm-up, each timed from the last rank's arrival.",
    "Medians with their 95% intervals; with fewer than six samples, the interval is their range.",
    "Size and bus bandwidth are as in nccl-tests.",
    curves.left_out > 0 && `Not shown: ${counted(curves.left_out, "rare size")}.`,
  ];
  // A training job often has one size, which makes no curve.
  const sizes = curves.lines.flatMap((line) => line.points.map((point) => point.size));
  const content = largest(sizes) >= 2 * smallest(sizes) ? curveCharts(curves) : [curveTable(curves.lines)];
  return section("speed", "Latency and bandwidth", lead.filter(Boolean).join(" "), ...content);
}
