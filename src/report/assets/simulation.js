// Draws the outcomes in #data. Names reach the page only as text nodes.
"use strict";

const { leastSize, sizes, runs } = JSON.parse(document.getElementById("data").textContent);
const [first] = runs;
if (new Set(runs.map(run => run.policy)).size < runs.length) runs.forEach((run, index) => { run.policy += ` (${index + 1})`; });
const UNIT = { "cpu": "CPUs", "nvidia.com/gpu": "GPUs" }[first.resource] ?? first.resource;
const RUN_COLOURS = ["--violet", "--green", "--red", "--blue", "--amber", "--muted"];
const HOUR = 3600, DAY = 24 * HOUR;
const [WAITING, HELD, USED] = [0, 1, 2]; // Places in a step of a timeline.
const MARGIN = { left: 48, right: 10, top: 8, bottom: 22 };
const SPAN = Math.max(1, ...runs.map(run => run.span_seconds));
const TABLE_ROWS_MAX = 40;

const select = selector => document.querySelector(selector);
const runColour = index => `var(${RUN_COLOURS[index % RUN_COLOURS.length]})`;
const count = number => Math.round(number).toLocaleString("en");
const percent = share => `${(100 * share).toFixed(1)}%`;
const moment = seconds => SPAN > 4 * DAY ? `day ${+(seconds / DAY).toFixed(1)}` : duration(seconds);

function duration(seconds) {
    if (seconds < 100) return `${Math.round(seconds)} s`;
    if (seconds < HOUR) return `${Math.round(seconds / 60)} min`;
    return `${seconds < 100 * HOUR ? +(seconds / HOUR).toFixed(1) : count(seconds / HOUR)} h`;
}

function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const keyed = (colour, text, tag = "span") => html(tag, {}, html("i", { class: "swatch", style: `--run:${colour}` }), text);

// A round step that cuts `range` into at most `parts`.
function roundStep(range, parts) {
    const power = 10 ** Math.floor(Math.log10(range / parts));
    return power * [1, 2, 5, 10].find(factor => range / (power * factor) <= parts);
}

function timeStep(range, parts, largestUnit) {
    const unit = [largestUnit, HOUR, 60, 1].find(unit => range >= 3 * unit) ?? 1;
    return unit * Math.max(1, roundStep(range / unit, parts));
}

function showTip(event, title, lines) {
    const tip = select("#tip");
    tip.replaceChildren(html("b", {}, title), ...lines.map(([colour, text]) => keyed(colour, text, "div")));
    tip.hidden = false;
    const onRight = event.clientX + tip.offsetWidth + 24 < innerWidth;
    tip.style.left = `${onRight ? event.clientX + 14 : event.clientX - tip.offsetWidth - 14}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}
const hideTip = () => { select("#tip").hidden = true; };

// Axes over the whole span. `describe`, if given, makes the lines of the tip for an instant.
function chart(card, { label, height, top, step, format, describe }) {
    const width = card.querySelector(".heading").clientWidth;
    const right = width - MARGIN.right, bottom = height - MARGIN.bottom;
    const x = seconds => MARGIN.left + (right - MARGIN.left) * Math.min(seconds / SPAN, 1);
    const y = value => bottom - (bottom - MARGIN.top) * value / top;
    const root = svg("svg", { width, height, class: "drawn", role: "img", "aria-label": label });
    for (let value = 0; value <= top * 1.001; value += step)
        root.append(svg("line", { class: "grid", x1: MARGIN.left, x2: right, y1: y(value), y2: y(value) }),
            svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, value ? format(value) : "0"));
    const tick = timeStep(SPAN, Math.max(2, width / 100), SPAN > 4 * DAY ? DAY : HOUR);
    for (let seconds = 0; seconds <= SPAN; seconds += tick)
        root.append(svg("text", { x: x(seconds), y: height - 5, "text-anchor": x(seconds) > width - 30 ? "end" : "middle" }, seconds ? moment(seconds) : "0"));
    card.append(root);

    if (describe) {
        const cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: bottom });
        root.onmouseleave = () => { cursor.remove(); hideTip(); };
        root.onmousemove = event => {
            const share = (event.clientX - root.getBoundingClientRect().left - MARGIN.left) / (right - MARGIN.left);
            const seconds = SPAN * Math.min(Math.max(share, 0), 1);
            root.append(fill(cursor, { x1: x(seconds), x2: x(seconds) }, []));
            showTip(event, moment(seconds), describe(seconds));
        };
    }
    return { root, x, y };
}

// Means over equal stretches, the same for all runs, wide enough to read as shapes rather than noise.
const STRETCH = Math.max(...runs.map(run => run.step_seconds)) * 2;
const timelines = runs.map(run => {
    const stretches = Array.from({ length: Math.ceil(SPAN / STRETCH) }, () => Array(USED + sizes.length).fill(0));
    run.steps.forEach((step, index) => {
        const place = Math.floor(index * run.step_seconds / STRETCH);
        const weight = run.step_seconds / Math.min(STRETCH, SPAN - place * STRETCH);
        if (place < stretches.length) step.forEach((value, part) => { stretches[place][part] += value * weight; });
    });
    return stretches;
});
const stretchAt = (timeline, seconds) => timeline[Math.min(Math.floor(seconds / STRETCH), timeline.length - 1)];

function outline({ x, y }, values) {
    const points = values.map((value, index) => [x((index + 0.5) * STRETCH), y(value)]);
    return [[x(0), y(values[0])], ...points, [x(SPAN), y(values.at(-1))]].map(point => point.map(n => n.toFixed(1)));
}

function drawUse() {
    const card = select("#use");
    const present = sizes.filter(size => runs.some(run => run.by_size.some(row => row.size == size))).reverse();
    const layers = present.map((size, index) => ({
        part: USED + sizes.indexOf(size),
        name: `${size} ${size == "1" ? UNIT.replace(/(?<=PU)s$/, "") : UNIT}`,
        colour: index ? `color-mix(in srgb, var(--blue) ${100 - 70 * (index - 1) / Math.max(present.length - 2, 1)}%, var(--card))`
            : "color-mix(in srgb, var(--blue) 55%, var(--ink))",
    }));
    layers.push({ part: HELD, name: "held idle", colour: "var(--amber)" });
    card.querySelector(".legend").replaceChildren(...layers.map(layer => keyed(layer.colour, layer.name)));

    runs.forEach((run, index) => {
        if (runs.length > 1) card.append(html("p", { class: "drawn name" }, keyed(runColour(index), run.policy)));
        const timeline = timelines[index];
        const plot = chart(card, {
            label: `Use of the cluster under ${run.policy}`,
            height: runs.length > 1 ? 136 : 240, top: 1, step: runs.length > 1 ? 0.5 : 0.25, format: share => `${100 * share}%`,
            describe: seconds => layers.map(({ colour, name, part }) =>
                [colour, `${name}: ${percent(stretchAt(timeline, seconds)[part] / run.capacity)}`]).reverse(),
        });
        let floor = timeline.map(() => 0);
        for (const { part, colour } of layers) {
            const ceiling = floor.map((share, place) => share + timeline[place][part] / run.capacity);
            const points = [...outline(plot, ceiling), ...outline(plot, floor).reverse()].join(" ");
            plot.root.append(svg("polygon", { points, style: `fill:${colour}` }));
            floor = ceiling;
        }
    });
}

function drawBacklog() {
    const most = Math.max(1, ...timelines.flat().map(stretch => stretch[WAITING]));
    const step = Math.max(1, roundStep(most, 4));
    const plot = chart(select("#backlog"), {
        label: "Jobs waiting over time", height: 150, top: Math.ceil(most / step) * step, step, format: count,
        describe: seconds => runs.map((run, index) =>
            [runColour(index), `${run.policy}: ${count(stretchAt(timelines[index], seconds)[WAITING])}`]),
    });
    timelines.forEach((timeline, index) => plot.root.append(svg("polyline", {
        points: outline(plot, timeline.map(stretch => stretch[WAITING])).join(" "),
        style: `fill:none;stroke:${runColour(index)};stroke-width:1.5;stroke-linejoin:round`,
    })));
}

function drawLargest() {
    const longest = runs.flatMap(run => run.largest).reduce((most, [, wait]) => Math.max(most, wait), 60);
    const step = timeStep(longest, 5, HOUR);
    const plot = chart(select("#largest"), {
        label: "Waits of the largest jobs", height: 190, top: Math.ceil(longest / step) * step, step, format: duration,
    });
    runs.forEach((run, index) => run.largest.forEach(([submitted, wait, size]) => {
        const dot = svg("circle", { cx: plot.x(submitted), cy: plot.y(wait), r: 3, style: `fill:${runColour(index)};opacity:0.65` });
        dot.onmouseleave = hideTip;
        dot.onmousemove = event => showTip(event, `${count(size)} ${UNIT}, ${moment(submitted)}`,
            [[runColour(index), `${run.policy}: waited ${duration(wait)}`]]);
        plot.root.append(dot);
    }));
}

function drawCharts() {
    document.querySelectorAll(".drawn").forEach(node => node.remove());
    drawUse();
    drawBacklog();
    drawLargest();
}

function showRuns() {
    const figures = [
        { name: "Slowdown", key: "mean_bounded_slowdown", format: value => value.toFixed(1), isRanked: true },
        { name: "Mean wait", key: "mean_wait_seconds", format: duration, isRanked: true },
        first.wide_jobs ? { name: "Longest wide wait", key: "wide_job_max_wait_seconds", format: duration, isRanked: true }
            : { name: "Longest wait", key: "max_wait_seconds", format: duration, isRanked: true },
        { name: "Utilisation", key: "utilisation", format: percent },
        { name: "Held idle", key: "held_idle_share", format: percent },
        { name: "Evictions", key: "evictions", format: count },
        { name: "Work lost", key: "lost_work_share", format: percent },
    ];
    const figure = (run, { name, key, format, isRanked }) => {
        const isBest = isRanked && runs.every(other => run[key] <= other[key]) && runs.some(other => format(run[key]) != format(other[key]));
        return html("div", {}, html("dt", {}, name), html("dd", {}, format(run[key]), isBest ? html("span", { class: "best" }, "best") : ""));
    };
    select("#runs").append(...runs.map((run, index) => html("div", { class: "card", style: `--run:${runColour(index)}` },
        html("h2", {}, run.policy),
        html("dl", {}, ...figures.map(which => figure(run, which))),
        run.jobs_never_run ? html("p", { class: "warning" }, `Jobs that never ran: ${count(run.jobs_never_run)}`) : "")));
    for (const legend of document.querySelectorAll("#backlog .legend, #largest .legend"))
        legend.append(...runs.map((run, index) => keyed(runColour(index), run.policy)));
}

function showWaits(card, list, key, names) {
    const longest = runs.flatMap(run => run[list]).reduce((most, row) => Math.max(most, row.max_wait_seconds), 1);
    const hasUse = key != "size";
    const mark = (kind, property, seconds) => html("i", { class: kind, style: `${property}:${100 * seconds / longest}%` });
    const number = (text, tag = "td") => html(tag, { class: "number" }, text);
    const table = html("table", {}, html("tr", {}, html("th", {}, key), number("Jobs", "th"),
        html("td", { class: "policy" }), html("td", { class: "range" }),
        ...["Mean", "P95", "Max", ...hasUse ? ["Use"] : []].map(text => number(text, "th"))));
    for (const name of names) {
        const rows = runs.map((run, index) => [run[list].find(row => row[key] == name), index]).filter(([row]) => row);
        table.append(...rows.map(([row, index], place) => html("tr",
            { class: `${place ? "" : "first"} ${place == rows.length - 1 ? "last" : ""}`, style: `--run:${runColour(index)}`, title: runs[index].policy },
            html("td", { class: "name" }, place ? "" : name || "(none)"), number(place ? "" : count(row.jobs)),
            html("td", { class: "policy" }, runs.length > 1 ? runs[index].policy : ""),
            html("td", { class: "range" }, html("div", {}, mark("mean", "width", row.mean_wait_seconds),
                mark("p95", "width", row.p95_wait_seconds), mark("max", "left", row.max_wait_seconds))),
            ...[row.mean_wait_seconds, row.p95_wait_seconds, row.max_wait_seconds].map(seconds => number(duration(seconds))),
            hasUse ? number(percent(row.use_share)) : "")));
    }
    card.append(html("div", { class: "scrolls", tabindex: 0, role: "group", "aria-label": `Waits by ${key}` }, table));
}

function showAccounts(key) {
    const card = select(`#${key}s`), list = `by_${key}`;
    const names = new Set(runs.flatMap(run => run[list]).sort((a, b) => b.use_share - a.use_share).map(row => row[key]));
    card.hidden = names.size < 2;
    if (names.size > TABLE_ROWS_MAX)
        card.querySelector(".heading").append(html("p", { class: "muted" }, `the ${TABLE_ROWS_MAX} that used most`));
    showWaits(card, list, key, [...names].slice(0, TABLE_ROWS_MAX));
}

document.title = `${first.trace} · Muster simulation`;
select("#title").textContent = `Simulation of ${first.trace}`;
select("#subtitle").textContent =
    `${count(first.jobs)} jobs on ${count(first.nodes)} nodes with ${count(first.capacity)} ${UNIT} · run-time estimates ${first.estimates}`;
select("#largest h2").textContent = `Waits of ${first.wide_jobs ? "wide jobs" : "the largest jobs"} (${count(leastSize)} or more ${UNIT}), by when they came`;
showRuns();
showWaits(select("#sizes"), "by_size", "size", sizes);
["queue", "user", "pool"].forEach(showAccounts);
drawCharts();
addEventListener("resize", drawCharts);
