// Who waited for whom, and when each rank was late.

const MOST_RANK_BARS = 16;
const NOTABLE_SHARE = 0.25;

/**
 * Where no rank is late, a colour scale reaches a notable share of the time that a cell covers, so that
 * noise stays pale.
 * @param {Summary} summary @param {Cell[]} cells @param {number} covered
 */
function scaleTop(summary, cells, covered) {
  const least = summary.late.length > 0 ? 1 : NOTABLE_SHARE * covered;
  return Math.max(largest(cells.map((cell) => cell.value)), least);
}

/** @param {Summary} summary @param {number} rank */
function rankName(summary, rank) {
  const host = summary.ranks.find((each) => each.rank === rank)?.host;
  return host ? `Rank ${rank} (${host})` : `Rank ${rank}`;
}

/** @param {Summary} summary */
function blameChart(summary) {
  const ranks = summary.ranks
    .map((rank) => ({ ...rank, kept_waiting: rank.kept_waiting_us ?? 0 }))
    .sort((one, other) => other.kept_waiting - one.kept_waiting)
    .slice(0, MOST_RANK_BARS);
  const all = ranks.length === summary.ranks.length;
  if (all) ranks.sort((one, other) => one.rank - other.rank);
  const bars = ranks.map((rank) => ({
    label: String(rank.rank),
    marked: summary.culprits.includes(rank.rank),
    pieces: [{ colour: summary.late.includes(rank.rank) ? "stuck" : "other", time: rank.kept_waiting }],
    about: [
      rankName(summary, rank.rank),
      `Kept the others waiting ${showTime(rank.kept_waiting)}`,
      `Last to arrive in ${counted(rank.last_arrivals ?? 0, "collective")}`,
      `Itself waited ${showTime(rank.waited_us ?? 0)}`,
    ],
  }));
  const chart = {
    bars,
    rowTitle: "Rank",
    timeTitle: "Wait that it caused, mean over the others",
    labelWidth: 60,
  };
  const caption = `Who kept the others waiting${all ? "" : `: the top ${ranks.length} of ${showExact(summary.ranks.length)}`}`;
  return figure(caption, new Plot(caption, (width) => drawBars(chart, width)).element);
}

/** @param {Summary} summary */
function waitMatrix(summary) {
  const cells = summary.waits.map(([row, column, value]) => ({ row, column, value }));
  /** @type {HeatMap} */
  const map = {
    ranks: summary.world,
    rowTitle: "Waiting rank",
    marked: summary.culprits,
    cells,
    columns: { title: "Rank that arrived last" },
    quantity: "Time waited",
    top: scaleTop(summary, cells, summary.duration),
    show: showTime,
    describe: ({ row, column, value }) => [
      `Rank ${row} waited ${showTime(value)}`,
      `for ${rankName(summary, column).replace("R", "r")}`,
    ],
  };
  const caption = "The longest waits, by pair of ranks";
  return figure(caption, new Plot(caption, (width) => drawHeatMap(map, width)).element);
}

/** @param {RankSummary[]} ranks */
function rankTable(ranks) {
  const showIfKnown = (/** @type {number | null} */ us) => (us === null ? null : showTime(us));
  const rows = ranks.map((rank) => [
    String(rank.rank),
    rank.host,
    rank.gpu,
    ...[rank.in_collectives_us, rank.waited_us, rank.kept_waiting_us].map(showIfKnown),
    showExact(rank.last_arrivals ?? 0),
    showIfKnown(rank.exposed_us),
  ]);
  const times = ["In collectives", "Waited", "Kept others waiting", "Last arrivals", "Not overlapped"];
  return table(["Rank", "Host", "GPU", ...times], rows, 3);
}

/** @param {Summary} summary */
function waitingSection(summary) {
  if (!summary.budget || summary.waits.length === 0) return null;
  return section(
    "waiting",
    "Who waited for whom",
    "Each wait is charged to the rank that arrived last. Some rank always does: a late one stands out as one " +
      "long bar and one strong column.",
    html("div", { class: "pair" }, blameChart(summary), waitMatrix(summary)),
    folded("Table of ranks", () => rankTable(summary.ranks)),
  );
}

/** @param {Summary} summary */
function lagSection(summary) {
  const slices = largest(summary.ranks.map((rank) => rank.lag_us.length));
  if (!summary.budget || slices < 1 || summary.duration <= 0) return null;
  const slice = summary.duration / slices;
  const cells = summary.ranks.flatMap(({ rank, lag_us }) =>
    lag_us.map((value, column) => ({ row: rank, column, value })),
  );
  /** @type {HeatMap} */
  const map = {
    ranks: summary.world,
    rowTitle: "Rank",
    marked: summary.culprits,
    cells,
    columns: { title: "Time from the start of the run", slices, duration: summary.duration },
    quantity: "Lag in a slice",
    top: scaleTop(summary, cells, slice),
    show: showTime,
    describe: ({ row, column, value }) => [
      rankName(summary, row),
      `${showTime(value)} behind in the slice from ${showTime(column * slice)}`,
    ],
  };
  return section(
    "lag",
    "Lag over time",
    `How long each rank arrived after the typical rank, summed in slices of ${showTime(slice)}. A row that ` +
      "stands out is a late rank; a column is a moment that hit many.",
    new Plot("Lag by rank and time", (width) => drawHeatMap(map, width)).element,
  );
}
