// The candidates of a tuning against size, with the ranges of the rules chosen, and the samples of the proof.

// More lines than colours would be hard to tell apart; the keys show the others.
const CANDIDATES_SHOWN_FIRST = 7;

/** @param {TuningChart} chart @param {Line[]} lines @param {number} width @returns {Drawing} */
function drawCandidates(chart, lines, width) {
  const quantity = { name: `Time over ${chart.against}'s`, unit: "×", logarithmic: true, of: () => null };
  const drawing = drawCurves(quantity, lines, width);
  const sizes = lines.flatMap((line) => line.dots.map((dot) => dot.size)).sort((one, other) => one - other);
  if (sizes.length === 0) return drawing;
  const frame = curveFrame(width);
  const { scale } = sizeAxis(sizes, frame);
  const bands = chart.ranges.map(({ least, most, choice }) => {
    const [left, right] = [least, most].map((size) =>
      clamp(scale(Math.max(size, 0.5)), frame.left, frame.right),
    );
    const index = chart.lines.findIndex((line) => line.name === choice);
    // A rule for one size still gets a band that can be seen.
    const [from, wide] = right - left < 6 ? [left - 3, 6] : [left, right - left];
    const label = { x: from + wide / 2, y: frame.top + 22, "text-anchor": "middle" };
    return svg(
      "g",
      { class: `chosen ${index < 0 ? "other" : `series-${index % LINE_COLOURS}`}` },
      svg("path", { class: "band", d: box(from, frame.top, wide, frame.bottom - frame.top) }),
      svg("path", { class: "solid", d: box(from, frame.top, wide, 6) }),
      wide > 6.5 * choice.length && svg("text", label, choice),
    );
  });
  return { ...drawing, parts: [...bands, ...drawing.parts] };
}

/** @param {TuningChart} chart */
function candidatesFigure(chart) {
  const shown = chart.lines.map((_, index) => index < CANDIDATES_SHOWN_FIRST);
  const visible = () => chart.lines.filter((line) => shown[line.index] && line.dots.length > 0);
  const plot = new Plot(`Candidates for ${chart.title}`, (width) => drawCandidates(chart, visible(), width));
  return figure(chart.title, lineToggles(chart.lines, shown, [plot]), plot.element);
}

/** @param {Tuning | undefined} tuning */
function tuningSections(tuning) {
  if (!tuning) return [];
  const lead = [
    "Lower is faster. The shaded ranges are the rules; elsewhere NCCL chooses.",
    "Intervals are 95%, where samples were repeated.",
    tuning.left_out > 0 && `Not shown: ${counted(tuning.left_out, "more chart")}.`,
  ];
  const headings = [
    "Collective",
    "Choice",
    "Rule holds",
    "Size",
    "Pairs",
    "Default",
    "Tuned",
    "Gain (95% interval)",
  ];
  return [
    tuning.charts.length === 0
      ? null
      : section(
          "tuning",
          "Candidates",
          lead.filter(Boolean).join(" "),
          ...tuning.charts.map(candidatesFigure),
        ),
    tuning.proof.length === 0
      ? null
      : section(
          "proof",
          "Proof",
          "Each rule against the default at each size, on fresh samples taken in pairs. Times are medians.",
          table(headings, tuning.proof, 3),
        ),
  ];
}
