// The pairwise pass of `check`, as a matrix of sender and receiver.

/** @param {Pairs} pairs @param {PairLink} link */
function pairShare(pairs, link) {
  const within = pairs.hosts[link.sender] === pairs.hosts[link.receiver];
  return (
    link.bandwidth_gbps / ((within ? pairs.usual_within_host_gbps : pairs.usual_between_hosts_gbps) ?? 1)
  );
}

/** @param {number} share */
const showPairShare = (share) => `${Math.round(100 * share)}%`;

/** @param {Pairs} pairs @param {number[]} culprits @param {boolean} relative @returns {HeatMap} */
function pairMap(pairs, culprits, relative) {
  const cells = pairs.links.map((link) => ({
    row: link.sender,
    column: link.receiver,
    value: relative ? pairShare(pairs, link) : link.bandwidth_gbps,
  }));
  return {
    ranks: pairs.hosts.length,
    rowTitle: "Sending rank",
    marked: culprits,
    cells,
    columns: { title: "Receiving rank" },
    quantity: relative ? "Share of the usual speed" : "Bandwidth",
    top: relative ? 1 : largest(cells.map((cell) => cell.value)),
    lowIsWorse: true,
    show: relative ? showPairShare : showSpeed,
    describe: ({ row, column }) => {
      const link = pairs.links.find(({ sender, receiver }) => sender === row && receiver === column);
      const ends = `Rank ${row} (${pairs.hosts[row]}) → rank ${column} (${pairs.hosts[column]})`;
      if (!link) return [ends];
      return [
        ends,
        `${showSpeed(link.bandwidth_gbps)}, ${showPairShare(pairShare(pairs, link))} of the usual`,
      ];
    },
  };
}

/** @param {Pairs | null} pairs @param {number[]} culprits */
function pairsSection(pairs, culprits) {
  if (!pairs) return null;
  let map = pairMap(pairs, culprits, true);
  const plot = new Plot("Speed by sender and receiver", (width) => drawHeatMap(map, width));
  const choice = chooser("Colour by", ["Share of the usual speed", "Bandwidth"], (index) => {
    map = pairMap(pairs, culprits, index === 0);
    plot.redraw();
  });
  const rows = [...pairs.links]
    .sort((a, b) => pairShare(pairs, a) - pairShare(pairs, b))
    .slice(0, 10)
    .map((link) => [
      `${link.sender} → ${link.receiver}${link.slow ? " (slow)" : ""}`,
      showSpeed(link.bandwidth_gbps),
      showPairShare(pairShare(pairs, link)),
    ]);
  const all = pairs.hosts.length * (pairs.hosts.length - 1);
  return section(
    "pairs",
    "Pairs",
    `The best speed at which each rank sent ${showBytes(pairs.size_bytes)} to each other, while all other ranks did the same in ` +
      "pairs. The usual speed is the median of the links within a host, or of those between hosts.",
    html(
      "div",
      { class: "keys" },
      choice,
      `Measured: ${showExact(pairs.links.length)} of ${counted(all, "link")}.`,
    ),
    html(
      "div",
      { class: "pair" },
      plot.element,
      figure("The slowest links", table(["Link", "Bandwidth", "Of the usual"], rows, 1)),
    ),
  );
}
