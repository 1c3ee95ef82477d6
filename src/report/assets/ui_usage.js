// Past use: a column for each day, stacked by queue, and the sums as a table.

import { element, table } from "./ui_dom.js";
import { number, sum } from "./ui_text.js";

const DAY_MS = 86400e3;
const COLOURS = 5; // The queues that used less share one more.

function groupBy(rows, key) {
    const groups = new Map();
    for (const row of rows) groups.set(row[key], [...(groups.get(row[key]) ?? []), row]);
    return groups;
}

// A record that is short of room joins days into one period, whose use is spread evenly over them.
function byDay(row) {
    const days = row.day.match(/\d{4}-\d\d-\d\d/g).map(Date.parse);
    const length = (days.at(-1) - days[0]) / DAY_MS + 1;
    return Array.from({ length }, (_, index) => ({ ...row, day: days[0] + index * DAY_MS, used: row.used / length, lost: row.lost / length }));
}

function chart(rows, colourOf, unit) {
    const days = groupBy(rows, "day");
    const [first, last] = [Math.min(...days.keys()), Math.max(...days.keys())];
    const used = (some) => sum(some, (row) => row.used);
    const most = Math.max(...[...days.values()].map(used));
    const date = (day) => new Date(day).toISOString().slice(0, 10);
    const columns = element("div", "days", Array.from({ length: (last - first) / DAY_MS + 1 }, (_, index) => {
        const day = first + index * DAY_MS, ofDay = days.get(day) ?? [];
        const column = element("span", "", Array.from({ length: COLOURS + 1 }, (_, colour) => {
            const part = element("i", `series-${colour}`);
            part.style.height = `${(100 * used(ofDay.filter((row) => colourOf(row.queue) === colour))) / most}%`;
            return part;
        }));
        column.title = [`${date(day)}: ${number(used(ofDay))} ${unit}`, ...ofDay.map((row) => `${row.queue}: ${number(row.used)}`)].join("\n");
        return column;
    }));
    columns.setAttribute("role", "img");
    columns.setAttribute("aria-label", `Use on each day from ${date(first)} to ${date(last)}; the table has the sums`);
    return element("div", "", element("div", "muted small", `${number(most)} ${unit} on the busiest day`), columns,
        element("div", "row muted small", element("span", "", date(first)), element("span", "end", date(last))));
}

// `usage` is null until it has been read. `names`, if given, are the only queues to count.
export function drawUsage(overview, usage, names) {
    const note = (text) => [element("p", "muted", text)];
    if (!overview.live) return note("Past use is kept in the cluster; a file has none.");
    if (!usage) return note("Reading past use…");
    if (!usage.rows) return note(`Past use cannot be read: ${usage.messages}`);
    const rows = usage.rows.filter((row) => row.resource === overview.resource && row.used > 0 && (!names || names.includes(row.queue))).flatMap(byDay);
    if (!rows.length) return note(`No use of ${overview.resource} is recorded in the last 30 days. ${usage.messages}`);
    const queues = [...groupBy(rows, "queue")].map(([name, own]) => ({ name, used: sum(own, (row) => row.used), lost: sum(own, (row) => row.lost) }))
        .sort((a, b) => b.used - a.used);
    const colours = new Map(queues.map(({ name }, index) => [name, Math.min(index, COLOURS)]));
    const total = sum(queues, (queue) => queue.used), { unit } = rows[0];
    return [element("div", "past", chart(rows, (name) => colours.get(name), unit),
        table(["Queue", unit, "Part", "Lost"], queues.map(({ name, used, lost }) => [
            [element("i", `swatch series-${colours.get(name)}`), name], number(used), `${Math.round((100 * used) / total)}%`, number(lost)])))];
}
