// The tree of queues, and all the figures of one.

import { bar, element, link, table } from "./ui_dom.js";
import { amount, count, joined, number, sum } from "./ui_text.js";
import { drawUsage } from "./ui_usage.js";

const INDENT_PX = 14;
const TOLERANCE = 0.005; // Shares are fractions, so few queues use exactly theirs.

const figure = (overview, queue, which) => queue[which][overview.resource] ?? 0;

// The queue with that name, or the root for null, has these below it: each parent before its children.
function descendants(queues, name, depth = 0) {
    return queues.filter((queue) => queue.parent === name)
        .flatMap((queue) => [{ ...queue, depth }, ...descendants(queues, queue.name, depth + 1)]);
}

function badges(overview, queue) {
    const deserved = figure(overview, queue, "deserved"), excess = figure(overview, queue, "used") - deserved;
    const isEven = Math.abs(excess) <= TOLERANCE * deserved || amount(overview, Math.abs(excess)) === "0";
    return [
        queue.state !== "Open" && element("span", "badge bad", queue.state),
        isEven ? deserved > 0 && element("span", "badge plain", "at its share") :
            element("span", excess > 0 ? "badge" : "badge good", `${amount(overview, Math.abs(excess))} ${excess > 0 ? "over" : "under"}`),
    ];
}

const poolLimits = (overview, queue) => queue.poolLimits.filter((pool) => pool.resource === overview.resource)
    .map((pool) => `${amount(overview, pool.used)} of ${amount(overview, pool.limit)} in ${pool.pool}`);

// Held room has a bar of its own: others may still be using it, so it is no part of the queue's use.
export function queueRows(overview) {
    const scale = 1.02 * Math.max(...overview.queues.flatMap((queue) => ["used", "held", "deserved"].map((which) => figure(overview, queue, which))));
    const all = descendants(overview.queues, null);
    const isIdle = (queue) => queue.name === "default" && !queue.runningGangs && !queue.waitingGangs && !all.some(({ parent }) => parent === "default");
    return all.filter((queue) => all.length === 1 || !isIdle(queue)).map((queue) => {
        const of = (which) => figure(overview, queue, which), said = (which) => `${amount(overview, of(which))} ${which}`;
        const limit = queue.capability[overview.resource];
        const figures = joined(said("used"), said("deserved"), of("held") && said("held"), of("waiting") && said("waiting"),
            limit !== undefined && `limit ${amount(overview, limit)}`, ...poolLimits(overview, queue));
        const words = element("span", queue.depth ? "words child" : "words",
            element("span", "row", element("span", "name", queue.name), element("span", "end", badges(overview, queue))),
            element("span", "muted small", figures));
        words.style.marginLeft = `${INDENT_PX * Math.max(0, queue.depth - 1)}px`;
        return link("queue", queue.name, "queue", words, bar(scale, ["used", of("used")], ["deserved", of("deserved")]),
            of("held") > 0 && element("span", "thin", bar(scale, ["held", of("held")])));
    });
}

export function queueDetail(overview, queue, usage) {
    const family = [queue, ...descendants(overview.queues, queue.name)];
    const gangs = (which) => sum(family, (member) => member[which]);
    const rows = [["used", "used"], ["deserved", "deserved"], ["held", "held"], ["waiting", "waiting"], ["set aside", "admitted"], ["limit", "capability"]]
        .filter(([, which]) => which !== "capability" || overview.resource in queue.capability)
        .map(([name, which]) => [name, amount(overview, figure(overview, queue, which))]);
    return [
        element("div", "row", element("h2", "name", `Queue ${queue.name}`), badges(overview, queue)),
        element("p", "muted small", joined(queue.parent && `in ${queue.parent}`, `weight ${queue.weight}`,
            `${count(gangs("runningGangs"), "gang")} running`, `${number(gangs("waitingGangs"))} waiting`,
            queue.maxRunning && `at most ${queue.maxRunning} at once`, ...poolLimits(overview, queue))),
        element("div", "panels", element("section", "", table(["Now", overview.resource], rows)),
            element("section", "wide", element("h3", "", "Past use"), drawUsage(overview, usage, family.map(({ name }) => name)))),
    ];
}
