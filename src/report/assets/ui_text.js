// Figures, times and gangs in the words that all parts of the page use.

import { element } from "./ui_dom.js";

const NEEDS_A_CHANGE = ["PodGroupNotFound", "InvalidObject", "UnsupportedRule", "QueueUnavailable", "QueueRule",
    "NeverFits", "BrokenGang"];

export const byName = new Intl.Collator("en", { numeric: true }).compare;
export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export const fullName = (gang) => `${gang.namespace}/${gang.name}`;
export const shownName = (gang) => `${gang.namespace}/${gang.displayName}`;
export const idOf = (gang) => `${gang.kind}/${fullName(gang)}`;
export const waits = (gang) => gang.state === "Waiting" || gang.extraMembersWaiting > 0;
// The expected start is shown apart, as a time from now.
export const sentence = (gang) => gang.message.replace(/[;,] expected start [^;]+$/, "");

// Of the resource that the overview is about.
export function amount(overview, value) {
    const power = overview.inBytes && value >= 1 ? Math.min(6, Math.floor(Math.log2(value) / 10)) : 0;
    return number(value / 1024 ** power) + ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][power];
}

export function span(from, to) {
    const seconds = Math.max(0, (Date.parse(to) - Date.parse(from)) / 1000);
    const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
    if (days) return `${days}d${hours}h`;
    if (hours) return `${hours}h${minutes}m`;
    return minutes ? `${minutes}m` : `${seconds}s`;
}

export function badge(gang) {
    if (!waits(gang)) return element("span", "badge good", gang.state);
    return element("span", NEEDS_A_CHANGE.includes(gang.reason) ? "badge bad" : "badge", gang.reason);
}

export const nodeBadge = (node) => node.state && element("span", node.state === "tainted" ? "badge" : "badge bad", node.state);

export function facts(overview, gang) {
    const since = gang.extraMembersWaitingSince ?? gang.waitingSince;
    return joined(gang.queue, gang.bound ? `${gang.bound} of ${count(gang.pods, "pod")} bound` : count(gang.minMember, "pod"),
        gang.extraMembersWaiting && `${count(gang.extraMembersWaiting, "extra member")} waiting`,
        waits(gang) && since && `waited ${span(since, overview.time)}`,
        waits(gang) && gang.expectedStart && `starts in ${span(overview.time, gang.expectedStart)}`,
        waits(gang) && gang.expectedStartBasis && (gang.expectedStartBasis === "Guess" ? "a guess" : "by declared times"));
}

export const nodeFacts = (overview, node) => joined(node.rack,
    `${amount(overview, node.used)} of ${amount(overview, node.allocatable)} ${overview.resource} in use`,
    count(node.pods, "pod"), node.hold && `held for ${shownName(node.hold)}`);
