// Rows of stacked bars on an axis of time.

/** @typedef {{colour: string, time: number}} Piece */
/** @typedef {{label: string, marked?: boolean, pieces: Piece[], about: string[]}} Bar */
/** @typedef {{bars: Bar[], rowTitle: string, timeTitle: string, labelWidth: number}} BarChart */

/** @param {BarChart} chart @param {number} width @returns {Drawing} */
function drawBars({ bars, rowTitle, timeTitle, labelWidth }, width) {
  const pitch = clamp(TALLEST_MAP / bars.length, 22, bars.length > 4 ? 34 : 48);
  const frame = { left: labelWidth, right: width - 64, top: 6, bottom: 6 + bars.length * pitch };
  const totals = bars.map((bar) => bar.pieces.reduce((sum, piece) => sum + piece.time, 0));
  const longest = largest(totals) || 1;
  const x = linearScale(0, longest, frame.left, frame.right);
  /** @param {number} row */
  const middle = (row) => frame.top + (row + 0.5) * pitch;

  const shapes = bars.flatMap((bar, row) => {
    let before = 0;
    const pieces = bar.pieces.map(({ colour, time }) => {
      const d = box(x(before), middle(row) - pitch * 0.3, x(time) - x(0), pitch * 0.6);
      before += time;
      return svg("path", { class: `solid parted ${colour}`, d });
    });
    return [
      ...pieces,
      svg("text", { class: "tick", x: x(before) + 6, y: middle(row) + 4 }, showTime(before)),
    ];
  });
  const ticks = bars.map((bar, row) => ({ at: middle(row), text: bar.label, marked: bar.marked }));
  return {
    height: frame.bottom + 44,
    parts: [
      bottomAxis(frame, { ...timeAxis(timeTitle, 0, longest, frame), grid: true }),
      leftAxis(frame, { title: rowTitle, ticks }),
      ...shapes,
    ],
    ...rowReadout(frame, bars.length, (row) => bars[row].about),
  };
}
