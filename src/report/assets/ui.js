// The page of `muster ui`: what it asks the server, and what the reader has chosen. The address alone says which gang,
// node or queue that is.

import { gangDetail, nodeDetail } from "./ui_detail.js";
import { addressOf, element, keyed, link, markChosen, patch } from "./ui_dom.js";
import { NodeMap } from "./ui_map.js";
import { queueDetail, queueRows } from "./ui_queues.js";
import { amount, badge, byName, facts, fullName, idOf, joined, nodeBadge, nodeFacts, number, sentence, shownName, sum, waits } from "./ui_text.js";
import { drawTimeline } from "./ui_timeline.js";
import { drawUsage } from "./ui_usage.js";

const POLL_MS = 2000;
const CHANGES_POLL_MS = 200;
const PATIENCE_MS = 4000;
const NODES_SHOWN_MAX = 200;
const TABS = { waiting: "Waiting", running: "Running", nodes: "Nodes" };
const PICTURES = ["map", "timeline", "usage"];

const byId = (id) => document.getElementById(id);
const map = new NodeMap(byId("map"));
const view = { tab: "waiting", picture: "map", resource: "", level: "" };
let overview = null;
let found = null; // What the filter finds.
let usage = null;
// What the address names: its kind and id, and then the server's `answer`. A gang also has what was `tried`, which
// counts only if it is of the snapshot `since` which the gang has had its present sentence.
let chosen = {};

async function load(path, query = {}) {
    const response = await fetch(`data/${path}?${new URLSearchParams(query)}`);
    if (!response.ok) throw new Error(await response.text());
    return response.json();
}

function showTotals() {
    const { nodes, resource, heldIdle } = overview;
    const used = sum(nodes, (node) => Math.min(node.used, node.allocatable));
    const allocatable = sum(nodes, (node) => node.allocatable);
    const extra = sum(overview.withExtraMembers, (gang) => gang.extraMembersWaiting);
    const failed = sum(nodes, (node) => node.state === "failed");
    const totals = [
        [number(nodes.length), failed ? `nodes, ${number(failed)} failed` : "nodes"],
        [`${Math.round((100 * used) / (allocatable || 1))}%`, `of ${amount(overview, allocatable)} ${resource} in use`],
        [amount(overview, heldIdle), "idle under holds"],
        [number(found.running.total), "gangs running"],
        [number(overview.waiting.length), "gangs waiting"],
        ...(extra ? [[number(extra), "extra members waiting"]] : []),
    ];
    patch(byId("totals"), totals.map(([value, label]) => element("div", "", element("dt", "", label), element("dd", "", value))));
}

function listRow(kind, id, name, mark, message, figures) {
    return link(kind, id, "item", element("span", "row", element("span", "name", name), element("span", "end", mark)),
        message && element("span", "message", message), element("span", "muted small", figures));
}

function showList() {
    const totals = { waiting: found.waiting.found, running: found.running.found, nodes: found.nodes.length };
    for (const [tab, label] of Object.entries(TABS)) {
        patch(byId(tab), [new Text(`${label} ${number(totals[tab])}`)]);
        byId(tab).setAttribute("aria-pressed", tab === view.tab);
    }
    const rows = view.tab === "nodes"
        ? found.nodes.slice(0, NODES_SHOWN_MAX).map((name) => overview.nodesByName.get(name)).filter(Boolean)
            .map((node) => listRow("node", node.name, node.name, nodeBadge(node), "", nodeFacts(overview, node)))
        : found[view.tab].gangs.map((gang) => listRow("gang", idOf(gang), shownName(gang), badge(gang), sentence(gang), facts(overview, gang)));
    const such = found.text ? "such " : "", more = totals[view.tab] - rows.length;
    const none = view.tab === "nodes" ? `There is no ${such}node.` : `No ${such}gang is ${view.tab}.`;
    const note = rows.length ? more > 0 && `and ${number(more)} more; use the filter` : none;
    patch(byId("list"), [...markChosen(rows, location.hash), note && element("p", "muted", note)]);
}

// Whether the answer is still of use.
async function search() {
    const text = byId("filter").value.trim();
    const answer = await load("search", { text });
    if (found && text !== byId("filter").value.trim()) return false;
    found = { ...answer, text, nodes: answer.nodes.sort(byName) };
    return true;
}

async function applyFilter() {
    if (!(await search()) || !overview) return;
    const has = (tab) => (tab === "nodes" ? found.nodes.length : found[tab].found) > 0;
    if (found.text && !has(view.tab)) view.tab = Object.keys(TABS).find(has) ?? view.tab;
    if (overview.nodesByName.has(found.text)) view.tab = "nodes";
    showList();
}

function showChoices(id, choices, prefix) {
    const select = byId(id);
    patch(select, choices.toSorted(byName).map((choice) => keyed(choice, new Option(prefix + choice, choice))));
    if (select !== document.activeElement) select.value = overview[id];
    select.hidden = choices.length === 0;
}

function showPicture() {
    for (const picture of PICTURES) {
        byId(`show-${picture}`).setAttribute("aria-pressed", picture === view.picture);
        for (const part of document.querySelectorAll(`.of-${picture}`)) part.classList.toggle("away", picture !== view.picture);
    }
    if (view.picture === "timeline") patch(byId("timeline"), drawTimeline(overview));
    if (view.picture === "usage") patch(byId("usage"), drawUsage(overview, usage));
}

// The contents of the card below the map, and the nodes to mark.
function describeChosen() {
    const { kind, id, answer } = chosen;
    const note = (...parts) => [[element("p", "muted", ...parts)], []];
    if (!kind) return note("Choose a gang, a node or a queue.");
    if (!answer) return note("Loading…");
    const queue = kind === "queue" && overview.queues.find(({ name }) => name === id);
    if (queue) return [queueDetail(overview, queue, usage), []];
    if (answer.node && overview.nodesByName.has(id))
        return [nodeDetail(overview, { ...overview.nodesByName.get(id), taints: answer.node.taints, listed: answer.node.pods }), [id]];
    if (answer.gang) {
        const held = overview.holds.find((hold) => fullName(hold) === fullName(answer.gang))?.nodes ?? [];
        return [gangDetail(overview, answer.gang, held, chosen.tried), [...answer.gang.nodes, ...held]];
    }
    const name = chosen.name ?? (kind === "gang" ? id.slice(id.indexOf("/") + 1) : id);
    return note(`There is no ${kind} `, element("b", "", name), overview.live ? ". It may have been deleted." : " in this file.");
}

function showDetail() {
    const [contents, nodes] = describeChosen();
    patch(byId("detail"), [keyed(location.hash || "none", element("div", "", contents))]);
    map.choose(nodes);
}

function showAll() {
    if (!overview) return;
    showTotals();
    patch(byId("queues"), markChosen(queueRows(overview), location.hash));
    showList();
    showChoices("resource", overview.resources, "");
    showChoices("level", overview.levels, "by ");
    showPicture();
    showDetail();
}

// The server tries them in the background, and anew for each snapshot. One loop asks until it has those of the latest.
async function tryChanges(about) {
    if (about.isTrying) return;
    about.isTrying = true;
    try {
        while (about === chosen && about.wantsChanges && !(about.tried?.snapshot >= overview.snapshot)) {
            const { snapshot, text } = await load("changes", { id: about.id });
            if (snapshot >= about.since && snapshot !== about.tried?.snapshot) {
                about.tried = { snapshot, failed: !text, changes: text ? JSON.parse(text).changes : null };
                showDetail();
            } else await new Promise((resume) => setTimeout(resume, CHANGES_POLL_MS));
        }
    } finally {
        about.isTrying = false;
    }
}

async function refreshDetail() {
    const about = chosen;
    if (!about.kind || !overview) return;
    about.answer = about.kind === "queue" ? {} : await load(about.kind, { id: about.id });
    const { gang } = about.answer;
    const situation = gang && joined(gang.state, gang.pods, sentence(gang));
    if (situation !== about.situation) Object.assign(about, { situation, since: overview.snapshot, tried: null });
    if (gang) about.name = shownName(gang);
    about.wantsChanges = gang && (waits(gang) || gang.state === "Admitted");
    showDetail();
    tryChanges(about).catch(noteFailure);
}

async function refreshUsage() {
    if (!overview?.live || (view.picture !== "usage" && chosen.kind !== "queue")) return;
    const { snapshot, text } = await load("usage");
    if (snapshot === undefined || snapshot === usage?.snapshot) return;
    const { report, messages } = text ? JSON.parse(text) : { messages: "its reader failed" };
    usage = { snapshot, messages, rows: report ? JSON.parse(report).rows : null };
    showAll();
}

// An address that names nothing is given the first gang that waits, so that it always says what is shown.
function readAddress() {
    const named = new URLSearchParams(location.hash.slice(1));
    const kind = ["gang", "node", "queue"].find((each) => named.get(each));
    const first = !kind && overview && (overview.waiting[0] ?? overview.withExtraMembers[0]);
    chosen = first ? { kind: "gang", id: idOf(first) } : { kind, id: named.get(kind) };
    if (chosen.kind) history.replaceState(null, "", addressOf(chosen.kind, chosen.id));
}

function showSource(problem) {
    const when = overview?.live ? "live" : `as of ${overview?.time}`;
    patch(byId("source"), [new Text(problem ?? joined(overview.source, when))]);
    byId("source").classList.toggle("stale", Boolean(problem));
}

const showSilence = () => showSource("muster ui does not answer; this view is out of date");

function noteFailure(error) {
    console.error(error);
    if (overview) overview.version = ""; // So that the next answer is a whole one.
    showSilence();
}

function adopt(answer) {
    const holds = new Map(answer.holds.flatMap((hold) => hold.nodes.map((node) => [node, hold])));
    const nodes = answer.nodes.map(([name, rack, allocatable, used, state, pods]) => (
        { name, rack, allocatable, used, state, pods, hold: holds.get(name) }));
    overview = { ...answer, nodes, nodesByName: new Map(nodes.map((node) => [node.name, node])) };
    if (!chosen.kind) readAddress();
    map.show(nodes);
    showAll();
}

async function refresh() {
    const query = { resource: view.resource, level: view.level };
    const answer = await load("overview", { ...query, known: overview?.version ?? "" });
    if (answer.nodes) await search();
    if (query.resource !== view.resource || query.level !== view.level) return;
    if (answer.nodes) adopt(answer);
    showSource(answer.current ? null : "The cluster does not answer; this view is out of date");
    if (answer.nodes) await refreshDetail();
    await refreshUsage();
}

// A request that hangs is left open, since a server that is only slow would never get to answer a fresh one.
async function poll() {
    const alarm = setTimeout(showSilence, PATIENCE_MS);
    if (!document.hidden || !overview) await refresh().catch(noteFailure);
    clearTimeout(alarm);
    setTimeout(poll, POLL_MS);
}

function showTip(event) {
    const node = event.type === "mousemove" && map.nodeAt(event.offsetX, event.offsetY);
    const tip = byId("tip");
    tip.hidden = !node;
    map.canvas.style.cursor = node ? "pointer" : "";
    if (!node) return;
    tip.replaceChildren(element("b", "", joined(node.name, node.state)), element("div", "", nodeFacts(overview, node)));
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${event.clientY + 14}px`;
}

// Where the cards are stacked, the one with the details is out of sight.
const revealDetail = () => byId("detail").scrollIntoView({ block: "nearest" });

addEventListener("hashchange", () => {
    const detail = byId("detail");
    if (detail.contains(document.activeElement)) detail.focus(); // The link that was followed is about to go.
    detail.scrollTop = 0;
    readAddress();
    showAll();
    refreshDetail().then(refreshUsage).catch(noteFailure);
});
document.addEventListener("click", (event) => {
    const node = event.target === map.canvas && map.nodeAt(event.offsetX, event.offsetY);
    if (node) location.hash = addressOf("node", node.name);
    else if (event.target.closest("a")) setTimeout(revealDetail); // After the history has noted where Back leads.
});
for (const list of ["queues", "list", "timeline"]) {
    byId(list).addEventListener("keydown", (event) => {
        const links = [...byId(list).querySelectorAll("a")], at = links.indexOf(event.target);
        const next = links[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key]];
        if (!next) return;
        event.preventDefault();
        next.focus();
    });
}
map.canvas.addEventListener("mousemove", showTip);
map.canvas.addEventListener("mouseleave", showTip);
byId("filter").addEventListener("input", () => applyFilter().catch(noteFailure));
for (const tab of Object.keys(TABS)) {
    byId(tab).addEventListener("click", () => {
        view.tab = tab;
        showAll();
    });
}
for (const picture of PICTURES) {
    byId(`show-${picture}`).addEventListener("click", () => {
        view.picture = picture;
        showAll();
        refreshUsage().catch(noteFailure);
    });
}
for (const choice of ["resource", "level"]) {
    byId(choice).addEventListener("change", (event) => {
        view[choice] = event.target.value;
        overview.version = "";
        refresh().catch(noteFailure);
    });
}
if (location.hash) revealDetail();
poll();
