// The history page. `rows.py` describes the data, and has made every judgement in it.
// Names and statuses are strangers' text: they go into text nodes, or through `forPlotly`.
"use strict";

const data = JSON.parse(document.getElementById("history").textContent);
const search = document.getElementById("search");
const main = document.querySelector("main");
const FIRST_ROWS = 5;
const PAGE_ROWS = 50;
const MOST_STEP_LABELS = 6;
const CHART_SETTINGS = { displayModeBar: false, responsive: true, showTips: false, doubleClick: "reset" };
const MARKS = { w: ["worse", "worse than allowed"], b: ["better", "better than committed"] };

// Elements and words

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const link = (text, href) => element("a", { href, target: "_blank", rel: "noreferrer" }, text);
const short = (run) => run.sha.slice(0, 7);
const day = (run) => run.at.slice(0, 10);
const commitLink = (run) => link(short(run), `${data.url}/commit/${run.sha}`);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const runOf = (row, index) => data.runs[data.axes[row.axis][index]];
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const forPlotly = (text) => text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);

function valueText(row, value) {
  if (value === null) return "no result";
  if (row.statuses) return row.statuses[value];
  return `${value.toLocaleString("en", { maximumSignificantDigits: 12 })} ${row.unit}`.trim();
}

// The list

const ranked = (rank) => data.rows.filter((row) => row[rank]).sort((a, b) => a[rank].rank - b[rank].rank);
const views = {
  overview: { label: "Overview" },
  moved: {
    label: "Moved", title: "Moved most", about: "lasting steps, from the first level to the present one",
    rows: ranked("moved"), none: "No row has a lasting step.",
  },
  flaky: {
    label: "Flaky", title: "Flakiest", about: "left its level, and came back",
    rows: ranked("flaky"), none: "No row is flaky.",
  },
  worse: {
    label: "Worse", title: "Worse now", about: "the newest run is worse than its baseline allows",
    rows: data.rows.filter((row) => row.marks.endsWith("w")), none: "No row is worse in its newest run.",
  },
  all: { label: "All", title: "All rows", about: "", rows: data.rows, none: "No run has results." },
};
let view = "overview";

function matching(rows) {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  return rows.filter((row) => {
    row.text ??= [row.name, row.full, row.metric, ...data.places[row.place]].join(" ").toLowerCase();
    return words.every((word) => row.text.includes(word));
  });
}

function sparkline(row) {
  const [width, height] = [130, 30];
  const known = [...row.values, row.expected].filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const y = (value) => (high === low ? height / 2 : height - ((value - low) / (high - low)) * height);
  const x = (index) => (index / Math.max(1, row.values.length - 1)) * width;
  const moves = row.values.map((value, index) =>
    value === null ? "" : `${(row.values[index - 1] ?? null) === null ? "M" : "L"}${x(index)} ${y(value)}h0`);
  const [bottom, top] = row.band && high > low ? [row.band[0] ?? low, row.band[1] ?? high].map(y) : [0, 0];
  const inside = (value) => Math.min(height, Math.max(0, value));
  return shape("svg", { class: "spark", "aria-hidden": true },
    shape("rect", { y: inside(top), width, height: inside(bottom) - inside(top) }),
    shape("path", { d: moves.join("") }));
}

function figure(row, name) {
  const shown = row[name] ?? row.now;
  return element("span", { className: "figure" },
    element("b", { className: shown.tone }, shown.text), element("small", {}, shown.detail));
}

function listed(row, name, open) {
  const [place, path] = data.places[row.place];
  const title = element("span", { className: "name", title: `${row.full ?? row.name}\n${path}` },
    element("b", {}, row.name), element("small", {}, `${row.metric} · ${place}`));
  const made = element("details", { className: "row", open },
    element("summary", {}, title, sparkline(row), figure(row, name)));
  made.addEventListener("toggle", () => made.children.length === 1 && made.open && unfold(made, row));
  return made;
}

function section(name, most, opened) {
  const { title, about, none } = views[name];
  const rows = matching(views[name].rows);
  const heading = element("h2", {}, title, element("small", {}, about));
  if (!rows.length) {
    const text = search.value.trim() ? "No row here matches the search." : none;
    return element("section", { id: name }, heading, element("p", { className: "none" }, text));
  }
  const list = element("div", { className: "rows" });
  const more = element("button", { className: "more", onclick: () => add(PAGE_ROWS, 0) });
  function add(number, open) {
    const next = rows.slice(list.children.length, list.children.length + number);
    list.append(...next.map((row, index) => listed(row, name, index < open)));
    const left = rows.length - list.children.length;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
    if (!left) more.remove();
  }
  const made = element("section", { id: name }, heading, list, more);
  add(most, opened);
  return made;
}

function show() {
  const shown = view === "overview" && search.value.trim() ? "all" : view;
  for (const chart of document.querySelectorAll(".js-plotly-plot")) Plotly.purge(chart);
  main.replaceChildren(...(shown === "overview"
    ? [section("moved", FIRST_ROWS, 1), section("flaky", FIRST_ROWS, 0), section("all", PAGE_ROWS, 0)]
    : [section(shown, PAGE_ROWS, 1)]));
  for (const [name, { button, rows }] of Object.entries(views)) {
    button.setAttribute("aria-pressed", name === shown);
    if (rows) button.lastChild.textContent = matching(rows).length.toLocaleString("en");
  }
}

// One row's chart

function pointLine(row, index) {
  const run = runOf(row, index);
  const [tone, words] = MARKS[row.marks[index]] ?? [];
  return [
    element("b", { className: tone ?? "" }, valueText(row, row.values[index])), words ? ` (${words})` : "",
    ` · ${run.at} · commit `, commitLink(run), " · ", link(run.name, run.url),
  ];
}

function stepLine(row, step) {
  const [before, after] = [runOf(row, step.before), runOf(row, step.at)];
  const commits = before.sha === after.sha
    ? commitLink(after)
    : link(`${short(before)}...${short(after)}`, `${data.url}/compare/${before.sha}...${after.sha}`);
  return element("li", {}, element("time", {}, day(after)),
    element("b", { className: step.tone }, step.text), ` ${step.detail} · `, commits);
}

function unfold(details, row) {
  const chart = element("div", { className: row.statuses ? "chart status" : "chart", tabIndex: 0, role: "img" });
  chart.ariaLabel = `${row.metric} of ${row.name}. The arrow keys choose a run.`;
  const point = element("p", { className: "point", ariaLive: "polite" });
  const key = element("p", { className: "key" },
    element("span", { className: row.expected === null ? "" : "committed" }, row.committed),
    row.band ? element("span", { className: "band" }, row.allowed) : "",
    element("span", { className: "hint" }, "Click a point for its links · drag to zoom"));
  const steps = element("ul", { className: "steps" }, ...row.steps.map((step) => stepLine(row, step)).reverse());
  details.append(element("div", { className: "body" }, key, chart, point, row.steps.length ? steps : ""));

  let chosen = row.values.length - 1;
  const tell = (index) => point.replaceChildren(...pointLine(row, index));
  const choose = (index) => {
    chosen = Math.min(row.values.length - 1, Math.max(0, index));
    tell(chosen);
    Plotly.restyle(chart, { x: [[chosen]], y: [[row.values[chosen]]] }, RING);
  };
  tell(chosen);
  chart.redraw = () => Plotly.react(chart, traces(row, chosen), layout(row), CHART_SETTINGS);
  libraryIsLoaded.then(async () => {
    if (!chart.isConnected) return;
    await chart.redraw();
    chart.on("plotly_hover", (event) => tell(event.points[0].x));
    chart.on("plotly_unhover", () => tell(chosen));
    chart.on("plotly_click", (event) => choose(event.points[0].x));
    chart.on("plotly_relayout", (event) => {
      if (!event["xaxis.tickvals"]) Plotly.relayout(chart, dateTicks(row, chart.layout.xaxis.range, "xaxis."));
    });
    chart.addEventListener("keydown", (event) => {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (move) choose(chosen + move);
    });
  });
}

const RING = 2; // The trace that circles the chosen point.

function traces(row, chosen) {
  const x = row.values.map((_, index) => index);
  const tones = { w: colour("worse"), b: colour("better"), "-": colour("muted") };
  const size = row.values.length > 120 ? 3.5 : 5.5;
  const lost = x.filter((index) => row.values[index] === null);
  const common = { type: "scatter", mode: "markers", hoverinfo: "none" };
  const plain = colour("line");
  return [
    {
      ...common, x, y: row.values, mode: "lines+markers",
      line: { color: plain, width: 1, shape: row.band ? "linear" : "hvh" },
      marker: { size, color: [...row.marks].map((mark) => tones[mark] ?? plain) },
    },
    { ...common, x: lost, y: lost.map(() => 0.03), yaxis: "y2", marker: { symbol: "x", size: 6, color: tones["-"] } },
    {
      ...common, x: [chosen], y: [row.values[chosen]], hoverinfo: "skip",
      marker: { symbol: "circle-open", size: 12, color: colour("text") },
    },
  ];
}

// Runs are evenly spaced, in the order of their commits, so the dates are only labels.
function dateTicks(row, [from, to], prefix = "") {
  const [first, last] = [Math.max(0, Math.ceil(from)), Math.min(row.values.length - 1, Math.floor(to))];
  const every = Math.max(1, Math.ceil((last - first + 1) / (innerWidth < 600 ? 3 : 6)));
  const ticks = [];
  for (let index = first + Math.floor(every / 2); index <= last; index += every) ticks.push(index);
  return { [`${prefix}tickvals`]: ticks, [`${prefix}ticktext`]: ticks.map((index) => day(runOf(row, index))) };
}

function valueAxis(row) {
  if (row.statuses) {
    const names = row.statuses.map((status) => forPlotly(status.length > 24 ? `${status.slice(0, 23)}…` : status));
    return { tickvals: names.map((_, index) => index), ticktext: names, range: [-0.6, names.length - 0.4] };
  }
  const known = [...row.values, row.expected, ...(row.band ?? [])].filter((value) => value !== null);
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const title = { text: forPlotly(row.unit), standoff: 6 };
  // On a linear axis, one spike would flatten everything else.
  if (row.band && low > 0 && high > 10 * low) {
    return { type: "log", title, range: [Math.log10(low) - 0.08, Math.log10(high) + 0.08] };
  }
  const room = (high - low) / 10 || (row.band && Math.abs(high) / 10) || 1;
  const isSmallCount = !row.band && high - low < 6 && known.every(Number.isInteger);
  return { title, range: [low - room, high + room], ...(isSmallCount && { dtick: 1 }) };
}

function layout(row) {
  const range = [-0.5 - row.values.length / 100, row.values.length * 1.01 - 0.5];
  const yaxis = valueAxis(row);
  const across = { xref: "paper", x0: 0, x1: 1, layer: "below" };
  const shapes = row.steps.map((step) => ({
    type: "line", yref: "paper", y0: 0, y1: 1, x0: step.at - 0.5, x1: step.at - 0.5, layer: "below",
    line: { color: colour(step.tone || "muted"), width: 1, dash: "dot" },
  }));
  if (row.band) {
    const edges = yaxis.range.map((edge) => (yaxis.type === "log" ? 10 ** edge : edge));
    const [y0, y1] = row.band.map((limit, side) => limit ?? edges[side]);
    shapes.push({ ...across, type: "rect", y0, y1, fillcolor: colour("band"), line: { width: 0 } });
  }
  if (row.expected !== null) {
    const line = { color: colour("better"), width: 1.2, dash: "5px,4px" };
    shapes.push({ ...across, type: "line", y0: row.expected, y1: row.expected, line });
  }
  // The list below the chart has every step. Here, labels that would overlap are left out.
  const labelled = [];
  for (const step of row.statuses ? [] : [...row.steps].reverse()) {
    const isClear = labelled.every((other) => other.at - step.at > row.values.length / 12);
    if (isClear && labelled.length < MOST_STEP_LABELS) labelled.push(step);
  }
  const axis = { gridcolor: colour("grid"), zeroline: false, automargin: true };
  return {
    shapes, showlegend: false, hovermode: "x", hoverdistance: -1, spikedistance: -1,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    annotations: labelled.map((step) => ({
      x: step.at - 0.5, yref: "paper", y: 1, yanchor: "bottom", showarrow: false,
      text: forPlotly(step.text), font: { color: colour(step.tone || "muted") },
    })),
    margin: { l: 44, r: 16, t: 22, b: 24 }, paper_bgcolor: colour("page"), plot_bgcolor: colour("page"),
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") },
    xaxis: {
      ...axis, ...dateTicks(row, range), range, showgrid: false, showline: true, linecolor: colour("border"),
      tickangle: 0, showspikes: true, spikemode: "across", spikedash: "solid", spikethickness: 1,
      spikecolor: colour("muted"),
    },
    yaxis: { ...axis, ...yaxis, fixedrange: true, ticklabelstandoff: 4 },
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
  };
}

// The start. The library is last in the file, so that the list need not wait for it.

const libraryIsLoaded = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

function go(next) {
  view = next;
  history.replaceState(null, "", `#${new URLSearchParams({ view, q: search.value })}`);
  show();
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  view = Object.hasOwn(views, wanted.get("view")) ? wanted.get("view") : "overview";
  search.value = wanted.get("q") ?? "";
  show();
}

for (const [name, each] of Object.entries(views)) {
  const number = each.rows ? element("small") : "";
  each.button = element("button", { type: "button", onclick: () => go(name) }, each.label, number);
  document.getElementById("views").append(each.button);
}
const about = document.getElementById("about");
about.append(`${counted(data.rows.length, "row")} · ${counted(data.runs.length, "run")}`);
if (data.runs.length) about.append(` · ${day(data.runs[0])} to ${day(data.runs.at(-1))}`);
about.append(" · baselines at ", commitLink({ sha: data.tip }));
about.after(...data.problems.map((problem) => element("p", { className: "problem" }, problem)));

let typing;
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => go(view), 120);
});
search.form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", followAddress);
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.select();
  }
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const chart of document.querySelectorAll(".js-plotly-plot")) chart.redraw();
});
followAddress();
