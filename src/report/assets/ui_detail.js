// What the page says of the chosen gang or node.

import { bar, element, keyed, link, table } from "./ui_dom.js";
import { amount, badge, byName, count, facts, joined, nodeBadge, nodeFacts, number, sentence, shownName, waits } from "./ui_text.js";

const CLAIMS_SHOWN_MAX = 8;
const NODES_SHOWN_MAX = 200;
const NO_PODS = "It has no pods for Muster to start. If they exist, check their schedulerName and the name of the group that they give.";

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
        gang.inTheWay.map(({ kind, name, displayName, queue, message }) => element("div", "",
            queue ? link("gang", `${kind}/${name}`, "name", displayName) : element("div", "name", displayName),
            element("div", "muted small", message))),
        gang.moreInTheWay > 0 && element("p", "muted", `and ${gang.moreInTheWay} more`));
}

function nodePanel(title, names) {
    return element("section", "", element("h3", "", title),
        element("p", "names", names.toSorted(byName).slice(0, NODES_SHOWN_MAX).map((name) => link("node", name, "", name))),
        names.length > NODES_SHOWN_MAX && element("p", "muted", `and ${number(names.length - NODES_SHOWN_MAX)} more; the map marks them all`));
}

function changePanel(overview, gang, tried) {
    const items = tried?.changes?.map((change) => element("p", "change", change.message)) ?? [];
    let note = "It needs no change, only what is under way.";
    if (!tried) note = "Trying changes…";
    else if (tried.failed) note = "The changes could not be tried.";
    else if (tried.snapshot < overview.snapshot) note = "Trying again on the cluster as it is now…";
    else if (tried.changes) note = items.length ? "" : "None of the changes that were tried would.";
    return element("section", tried?.snapshot < overview.snapshot ? "outdated" : "",
        element("h3", "", `Would start ${gang.extraMembersWaiting ? "another member" : "it"} now`),
        items, element("p", "muted", gang.pods || items.length ? note : NO_PODS));
}

// `tried` is what came of trying changes, or null.
export function gangDetail(overview, gang, heldNodes, tried) {
    const line = gang.place && `${gang.place.inQueue} of ${gang.place.queueLength} in its queue`;
    const share = gang.share?.resource === overview.resource &&
        `queue uses ${amount(overview, gang.share.used)} and deserves ${amount(overview, gang.share.deserved)}`;
    const nodes = [...new Set(gang.nodes)], verb = gang.bound ? "runs" : "would run";
    return [
        element("div", "row", element("h2", "name", shownName(gang)), badge(gang)),
        element("p", "muted small", joined(facts(overview, gang), line, share, `priority ${gang.priority}`)),
        element("p", "sentence", sentence(gang) || (nodes.length > 0 && `${verb} on ${count(nodes.length, "node")}`)),
        element("div", "panels",
            (waits(gang) || gang.state === "Admitted") && keyed("changes", changePanel(overview, gang, tried)),
            gang.inTheWay.length > 0 && keyed("obstacles", obstaclePanel(gang)),
            gang.roles.length > 0 && keyed("funnel", funnelPanel(gang.roles)),
            nodes.length > 0 && keyed("nodes", nodePanel(`It ${verb} on`, nodes)),
            gang.resourceClaims.length > 0 && keyed("claims", claimPanel(gang.resourceClaims)),
            heldNodes.length > 0 && keyed("held", nodePanel("Room is held on", heldNodes))),
    ];
}

export function nodeDetail(overview, node) {
    const rows = node.listed.toSorted((a, b) => byName(a.name, b.name)).map((pod) => [
        joined(pod.name, !pod.bound && "would start here", pod.terminating && "terminating"),
        pod.gang ? link("gang", pod.gang, "", pod.gangName) : element("span", "muted", "another scheduler's"),
        Object.entries(pod.requests).filter(([name]) => name !== "pods").map(([name, value]) => `${value} ${name}`).join(", "),
    ]);
    return [
        element("div", "row", element("h2", "name", `Node ${node.name}`), nodeBadge(node)),
        element("p", "muted small", nodeFacts(overview, node)),
        node.taints.length > 0 && element("p", "sentence", `Taints: ${node.taints.join(", ")}`),
        element("div", "panels", element("section", "", rows.length ? table(["Pod", "Gang", "Requests"], rows, 3) : element("p", "muted", "Nothing runs on it."))),
    ];
}
