// The timeline: a row for each window, and for each gang that runs or is planned.

import { element, link, markChosen } from "./ui_dom.js";
import { amount } from "./ui_text.js";

const ROWS_MAX = 200; // Of running gangs, and of planned ones.
const HOUR_MS = 3600e3;
const STEPS_MS = [0.25, 0.5, 1, 2, 3, 6, 12, 24, 48, 168, 336, 720, 2160, 8760].map((hours) => hours * HOUR_MS);
const TICKS = 8;

const timeOf = (text) => (text ? Date.parse(text) : Infinity);
const offset = (ms) => (ms % (24 * HOUR_MS) ? (ms % HOUR_MS ? `+${ms / 60e3}m` : `+${ms / HOUR_MS}h`) : `+${ms / (24 * HOUR_MS)}d`);

function listRows(overview) {
    const windows = overview.reservations.filter(({ phase }) => phase === "Pending" || phase === "Active").map((window) => ({
        ...window, kind: "window", size: `${window.nodes.length} node${window.nodes.length === 1 ? "" : "s"}`,
        note: `for ${window.queues.join(", ") || "nobody"}`,
    }));
    const gangs = overview.timeline.map((bar) => ({
        ...bar, kind: bar.planned ? "planned" : "used", name: bar.displayName, size: amount(overview, bar.amount),
    }));
    const by = (key) => (a, b) => timeOf(a[key]) - timeOf(b[key]) || 0;
    return [
        ...windows.toSorted(by("start")),
        ...gangs.filter((bar) => !bar.planned).slice(0, ROWS_MAX).toSorted(by("end")),
        ...gangs.filter((bar) => bar.planned).toSorted(by("start")).slice(0, ROWS_MAX),
    ];
}

// Long enough for every start, and for most ends: one that is far off would squeeze all the rest.
function chooseStep(rows, now) {
    const ends = rows.map((row) => timeOf(row.end)).filter(Number.isFinite).toSorted((a, b) => a - b);
    const last = Math.max(now, ends[Math.floor(0.9 * ends.length)] ?? 0, ...rows.map((row) => timeOf(row.start)));
    return STEPS_MS.find((step) => step * TICKS > last - now) ?? STEPS_MS.at(-1);
}

export function drawTimeline(overview) {
    const rows = listRows(overview);
    if (!rows.length) return [element("p", "muted", "Nothing runs or is planned.")];
    const now = timeOf(overview.time);
    const step = chooseStep(rows, now);
    const percent = (time) => Math.min(100, Math.max(0, (100 * (time - now)) / (step * TICKS)));
    const ticks = Array.from({ length: TICKS }, (_, index) => element("span", "", index ? offset(index * step) : "now"));
    const left = overview.timeline.length - rows.filter((row) => row.id).length;
    const lanes = [
        element("div", "lane axis muted", element("span", ""), element("span", "size", ""), element("span", "track", ticks)),
        ...rows.map((row) => {
            const guess = (isGuess) => (isGuess ? " (a guess)" : "");
            const bar = element("i", `${row.kind}${row.startIsGuess || row.endIsGuess ? " guess" : ""}${row.end ? "" : " endless"}`);
            bar.style.left = `${percent(timeOf(row.start))}%`;
            bar.style.right = `${100 - percent(timeOf(row.end))}%`;
            const cells = [element("span", "name", row.name), element("span", "size muted", row.size), element("span", "track", bar)];
            const lane = row.id ? link("gang", row.id, "lane", cells) : element("div", "lane", cells);
            lane.title = [row.name, row.note, `from ${row.start}${guess(row.startIsGuess)}`,
                row.end ? `until ${row.end}${guess(row.endIsGuess)}` : "no end is expected"].filter(Boolean).join("\n");
            return lane;
        }),
        ...(left ? [element("p", "muted", `and ${left} smaller or later gangs`)] : []),
    ];
    markChosen(lanes.filter((lane) => lane.href), location.hash);
    return lanes;
}
