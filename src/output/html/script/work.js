// Which ranks have the work, and whose work set the length of an iteration.

const MOST_PATH_ROWS = 16;

/** @param {Iterations} iterations @param {Summary} summary */
function workSection({ stages }, summary) {
  const rows = Array.from({ length: stages }, (_, stage) =>
    summary.ranks.filter((rank) => rank.stage === stage + 1 && rank.work_us !== null),
  );
  const cells = rows.flatMap((ranks, row) =>
    ranks.map(({ work_us }, column) => ({ row, column, value: work_us ?? 0 })),
  );
  if (cells.length < 2) return null;
  const works = cells.map((cell) => cell.value);
  /** @type {HeatMap} */
  const map = {
    ranks: stages,
    firstRow: 1,
    rowTitle: "Stage",
    marked: [],
    cells,
    columns: {
      title: "Replica: the ranks of a stage, in order",
      count: largest(rows.map((ranks) => ranks.length)),
    },
    quantity: "Work in an iteration",
    // Even work stays in the middle of the scale.
    top: Math.max(largest(works), (2 * works.reduce((sum, work) => sum + work)) / works.length, 1),
    show: showTime,
    describe: ({ row, column, value }) => [
      rankName(summary, rows[row][column].rank),
      `Stage ${row + 1} of ${stages}: ${showTime(value)} of work in an iteration`,
    ],
  };
  return section(
    "work",
    "Work by stage and replica",
    "Each rank's time outside communication. One strong cell is a slow rank, and a strong row is a heavy stage.",
    new Plot("Work by stage and replica", (width) => drawHeatMap(map, width)).element,
  );
}

/** @param {PathPart} part */
function pathLabel([, , , collective, role]) {
  return collective === null ? "work" : `${role} communication`;
}

/** The ranks with most of the path get a row each, and the rest share one. @param {PathPart[]} path */
function pathRows(path) {
  /** @type {Map<number, number>} */
  const totals = new Map();
  for (const [rank, from, to] of path) totals.set(rank, (totals.get(rank) ?? 0) + to - from);
  const longest = [...totals].sort((one, other) => other[1] - one[1]).slice(0, MOST_PATH_ROWS);
  const ranks = longest.map(([rank]) => rank).sort((one, other) => one - other);
  return { ranks, hasOthers: totals.size > ranks.length, first: longest[0] };
}

/** @param {PathPart[]} path @param {number[]} culprits @param {number} width @returns {Drawing} */
function drawPath(path, culprits, width) {
  const { ranks, hasOthers } = pathRows(path);
  const labels = [...ranks.map(String), ...(hasOthers ? ["Others"] : [])];
  const pitch = 26;
  const frame = { left: 76, right: width - 16, top: 6, bottom: 6 + labels.length * pitch };
  const length = path[path.length - 1][2];
  const x = linearScale(0, length, frame.left, frame.right);
  /** @param {number} rank */
  const topOf = (rank) => frame.top + pitch * (ranks.includes(rank) ? ranks.indexOf(rank) : ranks.length);
  /** @param {PathPart} part */
  const shapeOf = ([rank, from, to]) =>
    box(x(from), topOf(rank) + 4, Math.max(0.5, x(to) - x(from)), pitch - 8);
  /** @type {Map<string, string>} */
  const shapes = new Map();
  for (const part of path) shapes.set(pathLabel(part), (shapes.get(pathLabel(part)) ?? "") + shapeOf(part));
  const ticks = labels.map((text, row) => ({
    at: frame.top + (row + 0.5) * pitch,
    text,
    marked: culprits.includes(ranks[row]),
  }));

  let chosen = 0;
  /** @param {number} at */
  const read = (at) => {
    chosen = clamp(at, 0, path.length - 1);
    const [rank, from, to, collective] = path[chosen];
    const lines = [
      `Rank ${rank}`,
      `${collective ?? "Work"} for ${showTime(to - from)}, from ${showTime(from)} on`,
    ];
    return { x: x(from), y: topOf(rank), lines, outline: shapeOf(path[chosen]) };
  };
  return {
    height: frame.bottom + 44,
    parts: [
      bottomAxis(frame, { ...timeAxis("Time in the iteration", 0, length, frame), grid: true }),
      leftAxis(frame, { title: "Rank", ticks }),
      ...[...shapes].map(([label, d]) => svg("path", { class: `solid ${partColour(label)}`, d })),
    ],
    point: (across) =>
      across < frame.left || across >= frame.right
        ? null
        : read(path.findIndex((part) => x(part[2]) > across)),
    step: (right) => read(chosen + right),
  };
}

/** @param {Iterations} iterations @param {Summary} summary */
function pathSection({ path, typical }, summary) {
  if (path.length === 0) return null;
  const [rank, time] = pathRows(path).first;
  return section(
    "path",
    "Critical path",
    `The chain of work and communication that set the length of iteration ${typical}, a typical one. ` +
      `Rank ${rank} has the most of it: ${showShare(time, path[path.length - 1][2])}.`,
    html(
      "div",
      { class: "keys" },
      ...[...new Set(path.map(pathLabel))].map((label) => swatch(partColour(label), label)),
    ),
    new Plot("Critical path", (width) => drawPath(path, summary.culprits, width)).element,
  );
}
