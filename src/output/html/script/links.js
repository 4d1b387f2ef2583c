// The links between ranks, as a matrix of sender and receiver.

// A link with few bytes mostly has small steps, whose bandwidth says little about the link.
const LIGHT_LINK_SHARE = 0.1;

/** @param {Link} link */
const linkGbps = (link) => (link.busy_us > 0 ? link.bytes / link.busy_us / 1e3 : null);

/** @type {{name: string, of: (link: Link) => number | null, show: (value: number) => string, lowIsWorse?: boolean}[]} */
const LINK_MEASURES = [
  { name: "Bandwidth while busy", of: linkGbps, show: showSpeed, lowIsWorse: true },
  { name: "Median step", of: (link) => link.median_step_us, show: showTime },
  { name: "Bytes sent", of: (link) => link.bytes, show: showBytes },
];

/** @param {Link} link */
function linkValues(link) {
  return LINK_MEASURES.map((measure) => {
    const value = measure.of(link);
    return value === null ? "unknown" : measure.show(value);
  });
}

/** Whether a link carried too little to compare with the busiest. @param {Link[]} links */
function isLightAmong(links) {
  const least = LIGHT_LINK_SHARE * largest(links.map((link) => link.bytes));
  return (/** @type {Link} */ link) => link.bytes < least;
}

/** @param {Summary} summary @param {(typeof LINK_MEASURES)[number]} measure @returns {HeatMap} */
function linkMap(summary, measure) {
  const isLight = isLightAmong(summary.links);
  const cells = summary.links.flatMap((link) => {
    const value = measure.of(link);
    const muted = measure.lowIsWorse && isLight(link);
    return value === null ? [] : [{ row: link.sender, column: link.receiver, value, muted }];
  });
  return {
    ranks: summary.world,
    rowTitle: "Sending rank",
    marked: summary.culprits,
    cells,
    columns: { title: "Receiving rank" },
    quantity: measure.name,
    top: Math.max(0, largest(cells.map((cell) => cell.value))) || 1,
    lowIsWorse: measure.lowIsWorse,
    show: measure.show,
    describe: ({ row, column }) => {
      const link = summary.links.find(({ sender, receiver }) => sender === row && receiver === column);
      const values = link ? linkValues(link).map((value, at) => `${LINK_MEASURES[at].name}: ${value}`) : [];
      return [`${rankName(summary, row)} → ${rankName(summary, column)}`, ...values];
    },
  };
}

/** @param {Link[]} links */
function linkTable(links) {
  const rows = links.map((link) => [`${link.sender} → ${link.receiver}`, ...linkValues(link)]);
  return table(["Link", ...LINK_MEASURES.map((measure) => measure.name)], rows, 1);
}

/** @param {Summary} summary */
function linksSection(summary) {
  if (summary.links.length === 0) return null;
  const fewest = 10;
  const { links, all_links } = summary;
  const which = links.length < all_links ? `the slowest ${showExact(links.length)} of` : "all";
  const isLight = isLightAmong(links);
  const busy = links.filter((link) => !isLight(link));
  let map = linkMap(summary, LINK_MEASURES[0]);
  const plot = new Plot("Links by sender and receiver", (width) => drawHeatMap(map, width));
  const names = LINK_MEASURES.map((measure) => measure.name);
  const choice = chooser("Colour by", names, (index) => {
    map = linkMap(summary, LINK_MEASURES[index]);
    plot.redraw();
  });
  return section(
    "links",
    "Links",
    "What NCCL's proxy sent from each rank to each other; NVLink and shared memory do not pass through it. A link " +
      "is busy while a step is on its wire. Grey links carried under a tenth of the busiest one's bytes, too little to compare.",
    html("div", { class: "keys" }, choice, `Shown: ${which} ${counted(all_links, "link")}.`),
    html(
      "div",
      { class: "pair" },
      plot.element,
      figure("The slowest of the busy links", linkTable(busy.slice(0, fewest))),
    ),
    links.length > Math.min(fewest, busy.length) &&
      folded(`Table of ${which} ${counted(all_links, "link")}`, () => linkTable(links)),
  );
}
