// A zoomable timeline of one collective and what surrounds it on each rank.

/** In the order of drawing. @type {[SpanKind, string][]} */
const SPAN_KINDS = [
  ["other", "Other collectives"],
  ["queued", "Called, not yet started"],
  ["waiting", "Waiting for the last rank"],
  ["running", "Running"],
  ["stuck", "Never finished"],
  ["wire", "Sending"],
  ["posted", "Receive posted, data not yet in"],
  ["compute", "Compute and copies"],
];
const ZOOM_STEP = 2;
const CLOSEST_VIEW_US = 0.5;
// The shortest spans are drawn this many pixels wide, so that none vanishes.
const THINNEST_SPAN = 1.5;

/** The stretch of a scene that is on view. */
class View {
  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.from = 0;
    this.length = 0;
    this.lane = 0;
    this.move(-0.08 * scene.length, 1.16 * scene.length);
  }

  /** @param {number} from @param {number} length */
  move(from, length) {
    this.length = clamp(length, CLOSEST_VIEW_US, this.scene.to - this.scene.from);
    this.from = clamp(from, this.scene.from, this.scene.to - this.length);
  }

  /** @param {number} share Of the view's width. */
  pan(share) {
    this.move(this.from + share * this.length, this.length);
  }

  /** @param {number} factor @param {number} about The share of the width that stays in place. */
  zoom(factor, about = 0.5) {
    const length = Math.max(this.length / factor, CLOSEST_VIEW_US);
    this.move(this.from + about * (this.length - length), length);
  }
}

/** @param {number} width */
const timelineEdges = (width) => ({ left: 72, right: width - 16 });

/** @param {Span} span */
function showSpan([kind, start, end, text]) {
  const name = SPAN_KINDS.find(([each]) => each === kind)?.[1];
  const what = kind === "other" || kind === "compute" ? text : text ? `${name}, ${text}` : name;
  return end > start
    ? `${what}: ${showTime(end - start)}, from ${showTime(start)}`
    : `${what}: at ${showTime(start)}`;
}

/** @param {Lane[]} lanes @param {number} top */
function stackLanes(lanes, top) {
  const ranks = lanes.filter((lane) => !lane.name).length;
  const [tall, thin] = ranks <= 8 ? [26, 14] : [15, 5];
  let y = top;
  return lanes.map((lane) => {
    if (!lane.name) y += tall / 4;
    const height = lane.name ? thin : tall;
    y += height;
    return { lane, y: y - height, height };
  });
}

/** @param {View} view @param {number[]} marked @param {number} width @param {() => void} redraw @returns {Drawing} */
function drawScene(view, marked, width, redraw) {
  const { scene, from } = view;
  const to = from + view.length;
  const rows = stackLanes(scene.lanes, 18);
  const bottom = largest(rows.map((row) => row.y + row.height)) + 6;
  const frame = { ...timelineEdges(width), top: 18, bottom };
  const x = linearScale(from, to, frame.left, frame.right);
  /** @param {Span} span */
  const extent = (span) => {
    const left = Math.max(x(span[1]), frame.left);
    return { left, width: Math.max(Math.min(x(span[2]), frame.right) - left, THINNEST_SPAN) };
  };
  /** @param {Lane} lane */
  const onView = (lane) => lane.spans.filter((span) => span[2] >= from && span[1] <= to);

  const paths = new Map(SPAN_KINDS.map(([kind]) => [kind, ""]));
  const labels = [];
  /** @type {Tick[]} */
  const ticks = [];
  for (const { lane, y, height } of rows) {
    for (const span of onView(lane)) {
      const inset = span[0] === "queued" ? height * 0.35 : 1;
      const { left, width: wide } = extent(span);
      paths.set(span[0], paths.get(span[0]) + box(left, y + inset, wide, height - 2 * inset));
    }
    const at = y + height / 2;
    if (!lane.name) ticks.push({ at, text: String(lane.rank), marked: marked.includes(lane.rank) });
    const beside = { class: "lane", x: frame.left - 8, y: at + 3, "text-anchor": "end" };
    if (lane.name && height > 10) labels.push(svg("text", beside, lane.name));
    if (lane.remark)
      labels.push(
        svg("text", { class: "remark", x: clamp(x(0), frame.left, width / 2) + 10, y: at + 4 }, lane.remark),
      );
  }
  const arrival = scene.last_arrival;
  if (arrival !== null && arrival >= from && arrival <= to) {
    const place = { x: clamp(x(arrival), frame.left + 32, frame.right - 32), y: 11, "text-anchor": "middle" };
    labels.push(svg("path", { class: "moment", d: `M${x(arrival)} 15V${bottom}` }));
    labels.push(svg("text", { class: "tick", ...place }, "last arrival"));
  }

  /** @param {Lane} lane */
  const nameOf = (lane) => `Rank ${lane.rank}${lane.name && `, ${lane.name}`}`;
  return {
    height: bottom + 44,
    parts: [
      bottomAxis(frame, { ...timeAxis("Time from the first arrival", from, to, frame), grid: true }),
      leftAxis(frame, { title: "Rank", ticks }),
      ...[...paths].map(([kind, d]) => svg("path", { class: `solid ${kind}`, d })),
      ...labels,
    ],
    point: (at, y) => {
      const row = rows.find((each) => y >= each.y && y < each.y + each.height);
      const near = (row ? onView(row.lane) : []).filter(
        (span) => x(span[1]) - 2 <= at && at <= x(span[2]) + 2,
      );
      if (!row || near.length === 0) return null;
      const { left, width: wide } = extent(near[0]);
      return {
        x: at,
        y,
        lines: [nameOf(row.lane), ...near.slice(0, 4).map(showSpan)],
        outline: box(left, row.y, wide, row.height),
      };
    },
    step: (right, down) => {
      if (right !== 0) {
        view.pan(right / 5);
        redraw();
        return null;
      }
      view.lane = clamp(view.lane + down, 0, rows.length - 1);
      const { lane, y, height } = rows[view.lane];
      const spans = onView(lane).filter((span) => span[0] !== "other");
      const lines = [nameOf(lane), lane.remark, ...spans.slice(0, 6).map(showSpan)].filter(Boolean);
      return {
        x: width / 2,
        y: y + height / 2,
        lines,
        outline: box(frame.left, y, frame.right - frame.left, height),
      };
    },
  };
}

/** Dragging pans, and a pinch or the wheel with Ctrl zooms. @param {Plot} plot @param {() => View} view */
function followPointer(plot, view) {
  /** @param {MouseEvent} event */
  const shareAt = (event) => {
    const { left, right } = timelineEdges(plot.width);
    return (plot.place(event)[0] - left) / (right - left);
  };
  let grip = 0;
  plot.element.classList.add("draggable");
  plot.element.addEventListener("pointerdown", (event) => {
    grip = shareAt(event);
    plot.element.setPointerCapture(event.pointerId);
  });
  plot.element.addEventListener("pointermove", (event) => {
    if (!plot.element.hasPointerCapture(event.pointerId)) return;
    view().pan(grip - shareAt(event));
    grip = shareAt(event);
    plot.redraw();
  });
  /** @param {WheelEvent} event */
  const zoom = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    view().zoom(ZOOM_STEP ** (-clamp(event.deltaY, -60, 60) / 100), clamp(shareAt(event), 0, 1));
    plot.redraw();
  };
  plot.element.addEventListener("wheel", zoom, { passive: false });
}

/** @param {Scene[]} scenes @param {number[]} marked */
function timelineSection(scenes, marked) {
  if (scenes.length === 0) return null;
  let view = new View(scenes[0]);
  const caption = html("p", { class: "caption" });
  const keys = html("div", { class: "keys" });
  /** @type {Plot} */
  const plot = new Plot("Timeline", (width) => drawScene(view, marked, width, () => plot.redraw()));
  /** @param {Scene} scene */
  const open = (scene) => {
    view = new View(scene);
    const kinds = new Set(scene.lanes.flatMap((lane) => lane.spans.map((span) => span[0])));
    keys.replaceChildren(
      ...SPAN_KINDS.filter(([kind]) => kinds.has(kind)).map(([kind, name]) => swatch(kind, name)),
    );
    caption.textContent = scene.caption;
  };
  open(scenes[0]);

  /** @param {() => void} change */
  const andRedraw = (change) => () => {
    change();
    plot.redraw();
  };
  const actions = [
    { name: "Zoom in", keys: ["+", "="], act: andRedraw(() => view.zoom(ZOOM_STEP)) },
    { name: "Zoom out", keys: ["-"], act: andRedraw(() => view.zoom(1 / ZOOM_STEP)) },
    { name: "Reset", keys: ["0"], act: andRedraw(() => open(view.scene)) },
  ];
  plot.element.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey) actions.find((action) => action.keys.includes(event.key))?.act();
  });
  followPointer(plot, () => view);
  const titles = scenes.map((scene) => scene.title);
  const choice = chooser("Collective", titles, (index) => andRedraw(() => open(scenes[index]))());
  return section(
    "timeline",
    "The worst collectives",
    "Where a job stopped, and the collectives that took longest beyond the usual time for their size.",
    html("div", { class: "keys" }, choice, ...actions.map(({ name, act }) => button(name, act))),
    caption,
    keys,
    plot.element,
    html(
      "p",
      { class: "aside" },
      "Pan: drag, or ← →. Zoom: Ctrl with the wheel, or + −. Read a rank: point at it, or ↑ ↓.",
    ),
  );
}
