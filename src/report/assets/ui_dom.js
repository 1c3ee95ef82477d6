// Making and updating elements. Whatever comes from the cluster enters the document through element(), as text.

const isShown = (child) => child || child === 0;

export function element(tag, classes, ...children) {
    const made = document.createElement(tag);
    if (classes) made.className = classes;
    made.append(...children.flat(2).filter(isShown));
    return made;
}

// The key tells patch() that it is the same thing as before, wherever it now stands.
export function keyed(key, made) {
    made.dataset.key = key;
    return made;
}

export const addressOf = (kind, id) => `#${new URLSearchParams({ [kind]: id })}`;

// `kind` is "gang", "node" or "queue". Following the link chooses it.
export function link(kind, id, classes, ...children) {
    const made = keyed(`${kind}=${id}`, element("a", classes, ...children));
    made.href = addressOf(kind, id);
    made.dataset[kind] = id;
    return made;
}

// A list is one stop for the Tab key, and the arrow keys move within it.
export function markChosen(links, hash) {
    const chosen = links.find((each) => each.hash === hash);
    for (const each of links) each.tabIndex = each === (chosen ?? links[0]) ? 0 : -1;
    chosen?.setAttribute("aria-current", "true");
    return links;
}

export function bar(total, ...parts) {
    const percent = (value) => `${Math.min(100, (100 * value) / (total || 1))}%`;
    return element("span", "bar", parts.map(([kind, value]) => {
        const part = element("i", kind);
        part.style[kind === "deserved" ? "left" : "width"] = percent(value);
        return part;
    }));
}

export function table(headings, rows, firstNumber = 1) {
    const row = (tag, cells) => element("tr", "", cells.map((cell, index) => element(tag, index < firstNumber ? "" : "number", cell)));
    return element("table", "", element("thead", "", row("th", headings)), element("tbody", "", rows.map((cells) => row("td", cells))));
}

function update(old, fresh) {
    if (old.nodeType === Node.TEXT_NODE) {
        if (old.data !== fresh.data) old.data = fresh.data;
        return;
    }
    for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) {
        if (old.getAttribute(name) === value) continue;
        if (name === "style") old.style.cssText = value; // The content security policy forbids the attribute.
        else old.setAttribute(name, value);
    }
    patch(old, [...fresh.childNodes]);
}

// Gives the parent these children, and keeps the nodes that it has where it can: focus, selection and scrolling live in
// them. Moving a node would lose those too, so the ones that are in use stay while the others move around them.
export function patch(parent, children) {
    const keyOf = (node) => node.dataset?.key;
    const byKey = new Map([...parent.childNodes].filter(keyOf).map((node) => [keyOf(node), node]));
    const inUse = [document.activeElement, getSelection().anchorNode];
    let next = parent.firstChild;
    const dropUpTo = (end) => {
        while (next !== end) {
            const dropped = next;
            next = next.nextSibling;
            dropped.remove();
        }
    };
    for (const fresh of children.flat().filter(Boolean)) {
        const old = keyOf(fresh) ? byKey.get(keyOf(fresh)) : next && !keyOf(next) && next.nodeName === fresh.nodeName && next;
        byKey.delete(keyOf(fresh));
        if (old && old.parentNode && inUse.some((node) => old.contains(node))) dropUpTo(old);
        if (old && old === next) next = next.nextSibling;
        else parent.insertBefore(old || fresh, next);
        if (old) update(old, fresh);
    }
    dropUpTo(null);
}
