// A job's iterations: their time over the run, where one goes, and what each fix would save.

/** @type {Record<string, string | undefined>} */
const PART_COLOURS = {
  work: "series-0",
  "data communication": "series-2",
  "tensor communication": "series-3",
  "pipeline communication": "series-4",
  "expert communication": "series-5",
  "context communication": "series-5",
  "waiting for other ranks": "waiting",
  "pipeline bubble": "series-6",
};

/** @param {string} label */
function partColour(label) {
  return PART_COLOURS[label] ?? "other";
}

/** @param {Iterations} iterations @param {number} width @returns {Drawing} */
function drawIterationTimes({ bars, changes, first_steady }, width) {
  const frame = { left: 60, right: width - 16, top: 6, bottom: 206 };
  const steady = bars.filter(([first]) => first >= first_steady).map((bar) => bar[3]);
  // Set-up and checkpoints would flatten all else, so their bars are cut.
  const usualTop = steady.sort((one, other) => one - other)[Math.floor(0.95 * (steady.length - 1))] ?? 1;
  const top = Math.min(1.05 * largest(steady), 2 * usualTop) || 1;
  const y = linearScale(0, top, frame.bottom, frame.top);
  const pitch = (frame.right - frame.left) / bars.length;
  const [lastFirst, lastCount] = bars[bars.length - 1];
  const x = linearScale(bars[0][0], lastFirst + lastCount, frame.left, frame.right);
  const paths = { "series-0": "", other: "" };
  bars.forEach(([, , , mean], at) => {
    const height = frame.bottom - y(Math.min(mean, top));
    const shape = box(
      frame.left + at * pitch,
      frame.bottom - height,
      pitch > 4 ? pitch - 1 : pitch + 0.1,
      height,
    );
    paths[mean > top ? "other" : "series-0"] += shape;
  });
  const unit = unitFor(TIME_UNITS, top);
  const heights = roundValues(0, top, 4).map((time) => ({ at: y(time), text: showExact(time / unit.size) }));
  const numbers = roundValues(bars[0][0], lastFirst, width / 90)
    .filter(Number.isInteger)
    .map((number) => ({ at: x(number + 0.5), text: showExact(number) }));

  let chosen = 0;
  /** @param {number} at */
  const read = (at) => {
    chosen = clamp(at, 0, bars.length - 1);
    const [first, count, start, mean, longest] = bars[chosen];
    const left = frame.left + chosen * pitch;
    const lines = [
      count === 1 ? `Iteration ${first}` : `Iterations ${first} to ${first + count - 1}`,
      count === 1 ? showTime(mean) : `${showTime(mean)} on average, and at most ${showTime(longest)}`,
      `From ${showTime(start)} into the run`,
    ];
    return { x: left, y: frame.top, lines, outline: box(left, frame.top, pitch, frame.bottom - frame.top) };
  };
  return {
    height: frame.bottom + 44,
    parts: [
      leftAxis(frame, { title: `Time (${unit.name})`, ticks: heights, grid: true }),
      bottomAxis(frame, { title: "Iteration", ticks: numbers }),
      ...Object.entries(paths).map(([colour, d]) => svg("path", { class: `solid ${colour}`, d })),
      svg("path", {
        class: "solid findings",
        d: changes
          .filter((at) => at >= bars[0][0])
          .map((at) => box(x(at) - 1.5, frame.top, 2, frame.bottom - frame.top))
          .join(""),
      }),
    ],
    point: (across) =>
      across < frame.left || across >= frame.right ? null : read(Math.floor((across - frame.left) / pitch)),
    step: (right) => read(chosen + right),
  };
}

/** @param {Iterations} iterations */
function partsFigure({ parts, since }) {
  const total = parts.reduce((sum, [, time]) => sum + time, 0);
  const about = parts.map(([label, time]) => `${label}: ${showTime(time)} (${showShare(time, total)})`);
  const pieces = parts.map(([label, time]) => ({ colour: partColour(label), time }));
  const bars = [{ label: "", pieces, about: ["An iteration", ...about] }];
  const chart = { bars, rowTitle: "", timeTitle: "Time in an iteration", labelWidth: 60 };
  return figure(
    `Where an iteration goes, on the mean rank${since === null ? "" : `, since iteration ${since}`}`,
    html("div", { class: "keys" }, ...pieces.map(({ colour }, at) => swatch(colour, about[at]))),
    new Plot("Parts of an iteration", (width) => drawBars(chart, width)).element,
  );
}

/** @param {Iterations} iterations */
function iterationsSection(iterations) {
  const { sentences, balanced_us, parts } = iterations;
  const balanced =
    balanced_us === null
      ? []
      : [`With even work on all ranks, the median would be ${showTime(balanced_us)}.`];
  return section(
    "iterations",
    "Iterations",
    [...sentences, ...balanced].join(" "),
    figure(
      "Iteration time over the run. A red line is a change, and a grey bar is cut off.",
      new Plot("Iteration time over the run", (width) => drawIterationTimes(iterations, width)).element,
    ),
    parts.length > 0 && partsFigure(iterations),
  );
}

/** @param {Iterations} iterations */
function fixesSection({ fixes, run_us }) {
  if (fixes.length === 0) return null;
  const rows = fixes.map(({ fix, saves_us, at_least }) => [
    fix,
    (at_least ? "at least " : "") + showTime(saves_us),
    showShare(Math.min(saves_us, run_us), run_us),
  ]);
  return section(
    "fixes",
    "Fixes",
    "What each would have saved in this run, the most first.",
    table(["Fix this", "Save that", "Of the run"], rows, 1),
  );
}
