// The history page. `rows.py` describes the data, and has made every judgement in it.
// Names and statuses are strangers' text: they go into text nodes, or onto a chart's canvas.
"use strict";

const data = JSON.parse(document.getElementById("history").textContent);
const search = document.getElementById("search");
const main = document.querySelector("main");
const FIRST_ROWS = 5;
const PAGE_ROWS = 50;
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
  made.addEventListener("toggle", () => {
    if (made.open && made.isConnected && made.children.length === 1) unfold(made, row);
  });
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
  resizes.disconnect();
  for (const plot of plots()) plot.destroy();
  main.replaceChildren(...(shown === "overview"
    ? [section("moved", FIRST_ROWS, 1), section("flaky", FIRST_ROWS, 0), section("all", PAGE_ROWS, 0)]
    : [section(shown, PAGE_ROWS, 1)]));
  for (const [name, { button, rows }] of Object.entries(views)) {
    button.setAttribute("aria-pressed", name === shown);
    if (rows) button.lastChild.textContent = matching(rows).length.toLocaleString("en");
  }
}

// An open row

const plots = () => [...document.querySelectorAll(".chart")].map((chart) => chart.plot);
const resizes = new ResizeObserver((changes) => {
  for (const { target, contentRect: { width, height } } of changes) {
    if (width && width !== target.plot.width) target.plot.setSize({ width, height });
  }
});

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
    row.values.includes(null) ? element("span", { className: "lost" }, "no result") : "",
    element("span", { className: "hint" }, "Click a point for its links · drag to zoom"));
  const steps = element("ul", { className: "steps" }, ...row.steps.map((step) => stepLine(row, step)).reverse());
  details.append(element("div", { className: "body" }, key, chart, point, row.steps.length ? steps : ""));

  let told;
  function tell(index) {
    // A screen reader would read the line again at every move of the pointer.
    if (index !== told) point.replaceChildren(...pointLine(row, index));
    told = index;
  }
  chart.plot = drawChart(chart, row, (index) => day(runOf(row, index)), tell);
  resizes.observe(chart);
}

// The start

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
  for (const plot of plots()) plot.redraw(false);
});
followAddress();
