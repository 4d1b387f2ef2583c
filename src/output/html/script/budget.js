// Where the time in collectives went.

const MOST_COMMUNICATOR_BARS = 8;
const LONGEST_BAR_LABEL = 22;

/** @param {Budget} budget @returns {[BudgetPart, string][]} */
function budgetParts(budget) {
  /** @type {[BudgetPart, string][]} */
  const parts = [
    ["waiting", "Waiting for the last rank"],
    ["launch", "Launch"],
    ["gpu", "GPU"],
    ["proxy", "Proxy"],
    ["wire", "Wire"],
    ["remainder", budget.wire_us === null && budget.gpu_us === null ? "After all had arrived" : "Remainder"],
  ];
  return parts.filter(([part]) => budget[`${part}_us`] !== null);
}

/** @param {Budget} budget @param {[BudgetPart, string]} part */
function showPart(budget, [part, name]) {
  const time = budget[`${part}_us`] ?? 0;
  return `${name}: ${showTime(time)} (${showShare(time, budget.total_us)})`;
}

/** @param {string} name @param {string} about @param {Budget} budget @returns {Bar} */
function budgetBar(name, about, budget) {
  return {
    label: name.length > LONGEST_BAR_LABEL ? `${name.slice(0, LONGEST_BAR_LABEL - 1)}…` : name,
    pieces: budgetParts(budget).map(([part]) => ({
      colour: part,
      time: Math.max(0, budget[`${part}_us`] ?? 0),
    })),
    about: [about, ...budgetParts(budget).map((part) => showPart(budget, part))],
  };
}

/** @param {Summary["communicators"]} communicators */
function communicatorTable(communicators) {
  const rows = communicators.map(({ name, size, ops, budget }) => [
    name,
    showExact(size),
    showExact(ops),
    showTime(budget.total_us),
    showTime(budget.waiting_us ?? 0),
  ]);
  return table(["Communicator", "Ranks", "Calls", "In collectives", "Of which waiting"], rows, 1);
}

/** @param {Summary} summary */
function budgetSection(summary) {
  const { budget } = summary;
  if (!budget || budget.total_us <= 0) return null;
  const communicators = [...summary.communicators].sort(
    (one, other) => other.budget.total_us - one.budget.total_us,
  );
  const busiest = communicators.filter((comm) => comm.budget.total_us > 0).slice(0, MOST_COMMUNICATOR_BARS);
  const bars = [budgetBar("All communicators", "All communicators", budget)];
  for (const { name, size, ops, budget: own } of busiest.length > 1 ? busiest : []) {
    bars.push(budgetBar(name, `${name}: ${counted(size, "rank")}, ${counted(ops, "call")}`, own));
  }
  const labelWidth = 20 + 7 * largest(bars.map((bar) => bar.label.length));
  const chart = { bars, rowTitle: "", timeTitle: "Time in collectives, mean over ranks", labelWidth };
  const splittable = summary.level !== "steps" && budget.wire_us === null && budget.gpu_us === null;
  const unsplit = splittable ? " Level steps would split the time after all had arrived." : "";
  return section(
    "budget",
    "Time budget",
    `A rank spent ${showTime(budget.total_us)} in collectives after warm-up, on average, in a run of ${showTime(summary.duration)}.${unsplit}`,
    html(
      "div",
      { class: "keys" },
      ...budgetParts(budget).map((part) => swatch(part[0], showPart(budget, part))),
    ),
    new Plot("Time budget", (width) => drawBars(chart, width)).element,
    folded("Table of communicators", () => communicatorTable(communicators)),
  );
}
