// The page of `muster ui`. Whatever comes from the cluster enters the document through element(), as text.

import { NodeMap, byName } from "./ui_map.js";
import { drawTimeline } from "./ui_timeline.js";

const POLL_MS = 2000;
const GANGS_SHOWN_MAX = 200;
const CLAIMS_SHOWN_MAX = 8;
const NEEDS_A_CHANGE = ["PodGroupNotFound", "InvalidObject", "UnsupportedRule", "QueueUnavailable", "QueueRule",
    "NeverFits", "BrokenGang"];

const byId = (id) => document.getElementById(id);
const map = new NodeMap(byId("map"));
const view = { tab: "waiting", picture: "nodes", resource: "", level: "", gang: new URLSearchParams(location.hash.slice(1)).get("gang") };
let overview = null;
let changes = null; // Of the chosen gang. They are slow to find, so they are kept while its reason stays the same.

function element(tag, classes, ...children) {
    const made = document.createElement(tag);
    made.className = classes;
    made.append(...children.flat().filter((child) => child || child === 0));
    return made;
}

function bar(total, ...parts) {
    const percent = (value) => `${Math.min(100, (100 * value) / (total || 1))}%`;
    return element("div", "bar", parts.map(([kind, value]) => {
        const part = element("i", kind);
        part.style[kind === "deserved" ? "left" : "width"] = percent(value);
        return part;
    }));
}

const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const fullName = (gang) => `${gang.namespace}/${gang.name}`;
const idOf = (gang) => `${gang.kind}/${fullName(gang)}`;
const nameOfId = (id) => id.slice(id.indexOf("/") + 1);
const waits = (gang) => gang.state === "Waiting" || gang.extraMembersWaiting > 0;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
// The expected start is shown apart, as a time from now.
const sentence = (gang) => gang.message.replace(/[;,] expected start [^;]+$/, "");
const joined = (...parts) => parts.filter(Boolean).join(" · ");

function amount(value) {
    const power = overview.inBytes && value >= 1 ? Math.min(6, Math.floor(Math.log2(value) / 10)) : 0;
    return number(value / 1024 ** power) + ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][power];
}

function span(from, to) {
    const seconds = Math.max(0, (Date.parse(to) - Date.parse(from)) / 1000);
    const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
    if (days) return `${days}d${hours}h`;
    if (hours) return `${hours}h${minutes}m`;
    return minutes ? `${minutes}m` : `${seconds}s`;
}

async function load(path, query) {
    const response = await fetch(`${path}?${new URLSearchParams(query)}`);
    if (!response.ok) throw new Error(await response.text());
    return response.json();
}

function showTotals() {
    const { nodes, resource, heldIdle } = overview;
    const used = sum(nodes, (node) => Math.min(node.used, node.allocatable));
    const allocatable = sum(nodes, (node) => node.allocatable);
    const extra = sum(overview.withExtraMembers, (gang) => gang.extraMembersWaiting);
    const totals = [
        [number(nodes.length), "nodes"],
        [`${Math.round((100 * used) / (allocatable || 1))}%`, `of ${amount(allocatable)} ${resource} in use`],
        [amount(heldIdle), "idle under holds"],
        [number(overview.runningCount), "gangs running"],
        [number(overview.waiting.length), "gangs waiting"],
        ...(extra ? [[number(extra), "extra members waiting"]] : []),
    ];
    byId("totals").replaceChildren(
        ...totals.map(([value, label]) => element("div", "", element("dt", "", label), element("dd", "", value))));
}

function showQueues() {
    const of = (amounts) => amounts[overview.resource] ?? 0;
    const scale = 1.02 * Math.max(...overview.queues.map((queue) => Math.max(of(queue.used) + of(queue.held), of(queue.deserved))));
    const isIdle = (queue) => queue.name === "default" && !queue.runningGangs && !queue.waitingGangs;
    const queues = overview.queues.filter((queue) => overview.queues.length === 1 || !isIdle(queue));
    byId("queues").replaceChildren(...queues.map((queue) => {
        const limit = queue.capability[overview.resource];
        const figures = joined(`${amount(of(queue.used))} used`, of(queue.waiting) && `${amount(of(queue.waiting))} waiting`,
            limit !== undefined && `limit ${amount(limit)}`,
            ...queue.poolLimits.filter((pool) => pool.resource === overview.resource)
                .map((pool) => `${amount(pool.used)} of ${amount(pool.limit)} in ${pool.pool}`));
        const row = element("div", "",
            element("div", "row",
                element("span", "name", queue.parent ? `${queue.parent} › ${queue.name}` : queue.name),
                queue.state !== "Open" && element("span", "badge bad", queue.state),
                element("span", "end muted small", figures)),
            bar(scale, ["used", of(queue.used)], ["held", of(queue.held)], ["deserved", of(queue.deserved)]));
        row.title = joined(`weight ${queue.weight}`, `${amount(of(queue.deserved))} deserved`, `${amount(of(queue.held))} held`);
        return row;
    }));
}

function badge(gang) {
    if (!waits(gang)) return element("span", "badge good", gang.state);
    return element("span", NEEDS_A_CHANGE.includes(gang.reason) ? "badge bad" : "badge", gang.reason);
}

function facts(gang) {
    const since = gang.extraMembersWaitingSince ?? gang.waitingSince;
    return joined(gang.queue, gang.bound ? `${gang.bound} of ${count(gang.pods, "pod")} bound` : count(gang.minMember, "pod"),
        gang.extraMembersWaiting && `${count(gang.extraMembersWaiting, "extra member")} waiting`,
        waits(gang) && since && `waited ${span(since, overview.time)}`,
        waits(gang) && gang.expectedStart && `starts in ${span(overview.time, gang.expectedStart)}`,
        waits(gang) && gang.expectedStartBasis && (gang.expectedStartBasis === "Guess" ? "a guess" : "by declared times"));
}

function showGangs() {
    for (const [tab, label, total] of [["waiting", "Waiting", overview.lists.waiting.length], ["running", "Running", overview.runningCount]]) {
        byId(tab).textContent = `${label} ${number(total)}`;
        byId(tab).ariaPressed = tab === view.tab;
    }
    const wanted = byId("filter").value.toLowerCase();
    const gangs = overview.lists[view.tab].filter((gang) => joined(fullName(gang), gang.queue, gang.reason).toLowerCase().includes(wanted));
    const focused = document.activeElement?.dataset.gang;
    const rows = gangs.slice(0, GANGS_SHOWN_MAX).map((gang) => {
        const row = element("button", "gang",
            element("span", "row", element("span", "name", fullName(gang)), element("span", "end", badge(gang))),
            gang.message && element("span", "message", sentence(gang)),
            element("span", "muted small", facts(gang)));
        row.dataset.gang = idOf(gang);
        row.ariaPressed = idOf(gang) === view.gang;
        return row;
    });
    const note = gangs.length ? `and ${number(gangs.length - rows.length)} more; use the filter` : `No ${wanted ? "such " : ""}gang is ${view.tab}.`;
    byId("gangs").replaceChildren(...rows, rows.length && rows.length === gangs.length ? "" : element("p", "muted", note));
    rows.find((row) => row.dataset.gang === focused)?.focus({ preventScroll: true });
}

function showChoices(id, choices, prefix) {
    const select = byId(id);
    if (select === document.activeElement) return;
    select.replaceChildren(...choices.toSorted(byName).map((choice) => new Option(prefix + choice, choice)));
    select.value = overview[id];
    select.hidden = choices.length === 0;
}

function funnelPanel(roles) {
    const step = (role, nodes, text, kind) => element("div", "",
        element("div", "row", element("b", "", number(nodes)), element("span", "", text)), bar(role.nodes, [kind, nodes]));
    return element("section", "", roles.flatMap((role) => [
        element("h3", "", `Nodes for ${role.name}`),
        element("p", "muted small", `${count(role.pods, "pod")} of ${role.request}`),
        ...role.lost.map((lost) => step(role, lost.nodes, lost.message, "lost")),
        step(role, role.nodesLeft, `left, with room for ${count(role.roomForPods, "pod")}`, "left"),
    ]));
}

function claimPanel(claims) {
    const describe = ({ device, consumedCapacity }) => [device, ...Object.entries(consumedCapacity ?? {}).map(([name, value]) => `(${value} ${name})`)].join(" ");
    return element("section", "", element("h3", "", "Resource claims"),
        claims.slice(0, CLAIMS_SHOWN_MAX).map((claim) => element("div", "", element("div", "name", claim.name),
            element("div", "muted small", joined(claim.pod, claim.request, claim.devices.map(describe).join(", "))))),
        claims.length > CLAIMS_SHOWN_MAX && element("p", "muted", `and ${claims.length - CLAIMS_SHOWN_MAX} more`));
}

function obstaclePanel(gang) {
    return element("section", "", element("h3", "", "In the way"),
        gang.inTheWay.map((obstacle) => {
            const name = element(obstacle.queue ? "button" : "div", "name", obstacle.name);
            if (obstacle.queue) name.dataset.gang = `${obstacle.kind}/${obstacle.name}`;
            return element("div", "", name, element("div", "muted small", obstacle.message));
        }),
        gang.moreInTheWay > 0 && element("p", "muted", `and ${gang.moreInTheWay} more`));
}

function changePanel(gang) {
    const none = changes.list ? "None of the changes that were tried would." : "It needs no change, only what is under way.";
    const items = changes.list?.map((change) => element("p", "change", change.message)) ?? [];
    return element("section", "", element("h3", "", `Would start ${gang.extraMembersWaiting ? "another member" : "it"} now`),
        items.length ? items : element("p", "muted", changes.found ? none : "Trying changes…"));
}

function showDetail(gang) {
    const hold = overview.holds.find((held) => fullName(held) === fullName(gang));
    const line = gang.place && `${gang.place.inQueue} of ${gang.place.queueLength} in its queue`;
    const share = gang.share?.resource === overview.resource && `queue uses ${amount(gang.share.used)} and deserves ${amount(gang.share.deserved)}`;
    const nodes = new Set(gang.nodes);
    byId("detail").hidden = false;
    byId("detail").replaceChildren(
        element("div", "row", element("h2", "name", fullName(gang)), badge(gang),
            element("span", "end muted small", joined(facts(gang), line, share, `priority ${gang.priority}`))),
        element("p", "sentence", sentence(gang) || (nodes.size > 0 && `${gang.bound ? "runs" : "would run"} on ${count(nodes.size, "node")}`)),
        element("div", "panels",
            gang.roles.length > 0 && funnelPanel(gang.roles),
            gang.resourceClaims.length > 0 && claimPanel(gang.resourceClaims),
            gang.inTheWay.length > 0 && obstaclePanel(gang),
            waits(gang) && changePanel(gang)));
    map.choose([...nodes, ...(hold?.nodes ?? [])]);
}

async function refreshDetail() {
    const id = view.gang;
    const { gang } = id ? await load("data/gang", { id }) : {};
    if (id !== view.gang) return;
    if (!gang) {
        byId("detail").hidden = true;
        map.choose([]);
        return;
    }
    const about = JSON.stringify([id, gang.state, gang.message]);
    const isNew = changes?.about !== about;
    if (isNew) changes = { about };
    showDetail(gang);
    if (!isNew || !waits(gang)) return;
    const answer = await load("data/gang", { id, changes: true });
    if (changes.about !== about || id !== view.gang) return;
    changes = { about, found: true, list: answer.gang?.changes };
    showDetail(gang);
}

function showSource(problem) {
    const when = overview?.live ? "live" : `as of ${overview?.time}`;
    byId("source").textContent = problem ?? joined(overview.source, when);
    byId("source").classList.toggle("stale", Boolean(problem));
}

function showPicture() {
    for (const picture of ["nodes", "timeline"]) {
        byId(`show-${picture}`).ariaPressed = picture === view.picture;
        for (const part of document.querySelectorAll(`.of-${picture}`)) part.classList.toggle("away", picture !== view.picture);
    }
    if (view.picture === "nodes") map.show(overview.nodes);
    else byId("timeline").replaceChildren(...drawTimeline(overview, view.gang, element, amount));
}

function showOverview() {
    const heldFor = new Map(overview.holds.flatMap((hold) => hold.nodes.map((node) => [node, fullName(hold)])));
    overview.nodes = overview.nodes.map(([name, rack, allocatable, used, cordoned, tenant]) => (
        { name, rack, allocatable, used, cordoned, tenant, heldFor: heldFor.get(name) }));
    overview.lists = { waiting: [...overview.waiting, ...overview.withExtraMembers], running: overview.running };
    view.gang ??= overview.lists.waiting.length ? idOf(overview.lists.waiting[0]) : null;
    showTotals();
    showQueues();
    showGangs();
    showChoices("resource", overview.resources, "");
    showChoices("level", overview.levels, "by ");
    showPicture();
}

function noteFailure() {
    changes = null;
    if (overview) overview.version = "";
    showSource("muster ui does not answer; this view is out of date");
}

async function refresh() {
    const answer = await load("data/overview", { resource: view.resource, level: view.level, known: overview?.version ?? "" });
    if (answer.nodes) {
        overview = answer;
        showOverview();
    }
    showSource(answer.current ? null : "The cluster does not answer; this view is out of date");
    if (answer.nodes) await refreshDetail();
}

async function poll() {
    if (!document.hidden || !overview) await refresh().catch(noteFailure);
    setTimeout(poll, POLL_MS);
}

function choose(id) {
    view.gang = id;
    changes = null;
    history.replaceState(null, "", `#${new URLSearchParams({ gang: id })}`);
    showGangs();
    if (view.picture === "timeline") showPicture();
    refreshDetail().catch(noteFailure);
}

function showTip(event) {
    const node = event.type === "mousemove" && map.nodeAt(event.offsetX, event.offsetY);
    const tip = byId("tip");
    tip.hidden = !node;
    map.canvas.style.cursor = node?.tenant ? "pointer" : "";
    if (!node) return;
    const lines = [
        `${amount(node.used)} of ${amount(node.allocatable)} ${overview.resource} in use`,
        node.tenant && `runs ${nameOfId(node.tenant)}`,
        node.heldFor && `held for ${node.heldFor}`,
        node.cordoned && "cordoned",
    ];
    tip.replaceChildren(element("b", "", joined(node.name, node.rack)), ...lines.filter(Boolean).map((line) => element("div", "", line)));
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${event.clientY + 14}px`;
}

document.addEventListener("click", (event) => {
    const id = event.target === map.canvas ? map.nodeAt(event.offsetX, event.offsetY)?.tenant : event.target.closest("[data-gang]")?.dataset.gang;
    if (id) choose(id);
});
map.canvas.addEventListener("mousemove", showTip);
map.canvas.addEventListener("mouseleave", showTip);
byId("filter").addEventListener("input", showGangs);
for (const tab of ["waiting", "running"]) {
    byId(tab).addEventListener("click", () => {
        view.tab = tab;
        showGangs();
    });
}
for (const picture of ["nodes", "timeline"]) {
    byId(`show-${picture}`).addEventListener("click", () => {
        view.picture = picture;
        if (overview) showPicture();
    });
}
for (const choice of ["resource", "level"]) {
    byId(choice).addEventListener("change", (event) => {
        view[choice] = event.target.value;
        overview.version = "";
        refresh().catch(noteFailure);
    });
}
poll();
