// One row's chart. uPlot draws the axes, the line and the points on a canvas, and handles the pointer.
// The band, the committed value and the steps are elements around that canvas, which `page.css` styles.
"use strict";

const FONT = `11px ${getComputedStyle(document.body).fontFamily}`;
const LEAST_DRAG_PIXELS = 6;
const STEP_LABEL_PIXELS = 64;
const DATE_PIXELS = 110;

// A function, so that each drawing takes the present theme.
const colour = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Draws into `chart`. `dayOf(index)` names a run, and `tell(index)` hears which run the reader means.
function drawChart(chart, row, dayOf, tell) {
  const last = row.values.length - 1;
  const within = (index) => Math.min(last, Math.max(0, Math.round(index)));
  const { scale, ticks } = row.statuses ? statusAxis(row) : numberAxis(row);
  const axis = { font: FONT, stroke: colour("muted"), ticks: { show: false } };
  const drawn = series(row);
  const ring = element("div", { className: "ring" });
  let chosen = last;

  // A zoom shows whole runs, with room beside the outer ones.
  function runRange(_, from, to) {
    const room = 0.5 + (within(to) - within(from)) / 100;
    return [within(from) - room, within(to) + room];
  }

  function placeRing(plot) {
    const value = row.values[chosen];
    const top = value === null ? plot.valToPos(0, "lost") : plot.valToPos(value, "y");
    ring.hidden = chosen < plot.scales.x.min || chosen > plot.scales.x.max;
    place(ring, { left: plot.valToPos(chosen, "x"), top });
  }

  const plot = new uPlot({
    width: chart.clientWidth, height: chart.clientHeight, padding: [row.statuses ? 8 : 22, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { dist: LEAST_DRAG_PIXELS, click() {} } },
    scales: { x: { time: false, range: runRange }, y: scale, lost: { range: () => [-0.04, 1] } },
    series: [{}, ...drawn.map(([, options]) => options)],
    axes: [
      {
        ...axis, size: 24, grid: { show: false }, splits: dateTicks,
        values: (_, indexes) => indexes.map(dayOf),
      },
      { ...axis, ...ticks, size: widthOfLabels, grid: { stroke: colour("grid"), width: 1 } },
    ],
    hooks: {
      draw: [(plot) => drawGuides(plot, row), placeRing],
      setCursor: [({ cursor }) => tell(cursor.idx ?? chosen)],
    },
  }, [row.values.map((_, index) => index), ...drawn.map(([values]) => values)], chart);
  plot.over.append(element("div", { className: "labels" }), ring);

  function choose(index) {
    chosen = within(index);
    tell(chosen);
    placeRing(plot);
  }

  let pressed;
  plot.over.addEventListener("mousedown", (event) => (pressed = event.clientX));
  plot.over.addEventListener("click", (event) => {
    if (Math.abs(event.clientX - pressed) < LEAST_DRAG_PIXELS) choose(plot.posToIdx(event.offsetX));
  });
  chart.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move) choose(chosen + move);
  });
  tell(chosen);
  return plot;
}

// Pairs of values and their options: the line, a series of points for each mark, and runs without a result.
function series(row) {
  const size = row.values.length > 120 ? 3.5 : 5.5;
  const dots = (stroke, fill) => ({ paths: () => null, points: { show: true, size, width: 1, stroke, fill } });
  const marked = (mark, name) =>
    [row.values.map((value, index) => (row.marks[index] === mark ? value : null)), dots(colour(name), colour(name))];
  const paths = row.band ? uPlot.paths.linear() : uPlot.paths.stepped({ align: 1 });
  const lost = row.values.map((value) => (value === null ? 0 : null));
  return [
    [row.values, { stroke: colour("line"), width: 1, paths, points: { show: false } }],
    marked(".", "line"), marked("b", "better"), marked("w", "worse"),
    [lost, { ...dots(colour("muted"), colour("page")), scale: "lost" }],
  ];
}

// Axes

// Runs are evenly spaced, in the order of their commits, so the dates are only labels.
function dateTicks(plot, _, from, to) {
  const [first, last] = [Math.max(0, Math.ceil(from)), Math.min(plot.data[0].length - 1, Math.floor(to))];
  const most = Math.max(1, Math.floor(plot.bbox.width / uPlot.pxRatio / DATE_PIXELS));
  const every = Math.ceil((last - first + 1) / most);
  const ticks = [];
  // A date at the very edge would be cut off.
  const margin = Math.floor((every - 1) / 2);
  for (let index = first + margin; index <= last - margin / 2; index += every) ticks.push(index);
  return ticks;
}

function widthOfLabels({ ctx }, labels) {
  ctx.save();
  ctx.font = FONT;
  const widths = (labels ?? []).map((label) => ctx.measureText(label).width);
  ctx.restore();
  return Math.ceil(Math.max(24, ...widths)) + 10;
}

function statusAxis(row) {
  const names = row.statuses.map((status) => (status.length > 24 ? `${status.slice(0, 23)}…` : status));
  return {
    scale: { range: () => [-0.6, Math.max(1, names.length) - 0.4] },
    ticks: { incrs: [1, 2, 5, 10, 100, 1000], space: 12, values: (_, heights) => heights.map((at) => names[at] ?? "") },
  };
}

function numberAxis(row) {
  const known = [...row.values, row.expected, ...(row.band ?? [])].filter((value) => value !== null);
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const ticks = {
    values: (_, values) => values.map(tickText),
    ...(row.unit && { label: row.unit, labelFont: FONT, labelSize: 16 }),
  };
  // On a linear axis, one spike would flatten everything else.
  if (row.band && low > 0 && high > 10 * low) {
    const room = (high / low) ** 0.06;
    return {
      scale: { distr: 3, range: () => [low / room, high * room] },
      ticks: { ...ticks, splits: logTicks, filter: (_, values) => values },
    };
  }
  const spread = (high - low) / 10 || (row.band && Math.abs(high) / 10) || 1;
  // Ticks must be further apart than a float's last digit.
  const room = Math.max(spread, Math.abs(high) / 1e11);
  const isSmallCount = !row.band && high - low + room < 7 && known.every(Number.isInteger);
  return {
    scale: { range: () => [low - room, high + room] },
    ticks: { ...ticks, ...(isSmallCount && { incrs: [1], space: 1 }) },
  };
}

function tickText(value) {
  const isLong = value !== 0 && (Math.abs(value) < 1e-6 || Math.abs(value) >= 1e12);
  const notation = isLong ? "scientific" : "standard";
  return value.toLocaleString("en", { maximumSignificantDigits: 12, notation, signDisplay: "negative" });
}

// uPlot's own ticks need an axis that starts at a round number.
function logTicks(_plot, _axis, from, to) {
  const powers = Math.log10(to / from);
  const ticks = [];
  for (let power = Math.floor(Math.log10(from)); power <= Math.log10(to); power += Math.ceil(powers / 7)) {
    ticks.push(...(powers < 3 ? [1, 2, 5] : [1]).map((digit) => digit * 10 ** power));
  }
  return ticks.filter((tick) => from <= tick && tick <= to);
}

// The band, the committed value and the steps

function place(made, pixels) {
  for (const [name, value] of Object.entries(pixels)) made.style[name] = `${value}px`;
  return made;
}

function drawGuides(plot, row) {
  const guide = (className, pixels, ...text) => place(element("div", { className }, ...text), pixels);
  const y = (value) => plot.valToPos(value, "y");
  const [guides, labels] = [[], []];
  if (row.band) {
    const [bottom, top] = [y(row.band[0] ?? plot.scales.y.min), y(row.band[1] ?? plot.scales.y.max)];
    guides.push(guide("band", { top, height: bottom - top }));
  }
  if (row.expected !== null) guides.push(guide("committed", { top: y(row.expected) }));
  let labelled = Infinity;
  for (const step of [...row.steps].reverse()) {
    const at = step.at - 0.5;
    if (at < plot.scales.x.min || at > plot.scales.x.max) continue;
    const left = plot.valToPos(at, "x");
    guides.push(guide(`step ${step.tone}`, { left }));
    // The list below the chart has every step. Here, labels that would overlap are left out.
    if (!row.statuses && labelled - left > STEP_LABEL_PIXELS) {
      labels.push(guide(step.tone, { left }, step.text));
      labelled = left;
    }
  }
  plot.under.replaceChildren(...guides);
  plot.over.querySelector(".labels").replaceChildren(...labels);
}
