// The map of nodes by rack. It is one canvas, since thousands of elements would be slow to lay out.

import { byName } from "./ui_text.js";

const LABELLED = { labelHeight: 18, labelWidth: 40, beside: 14, below: 7 };
const DENSE = { labelHeight: 0, labelWidth: 0, beside: 4, below: 4 };
const PITCH_MAX = 34;
const PITCH_MIN = 5;

function groupByRack(nodes) {
    const racks = new Map();
    for (const node of nodes.toSorted((a, b) => byName(a.rack, b.rack) || byName(a.name, b.name))) {
        if (!racks.has(node.rack)) racks.set(node.rack, { name: node.rack, nodes: [] });
        racks.get(node.rack).nodes.push(node);
    }
    return [...racks.values()];
}

// Racks flow like words, all with the same number of rows if the width allows. Returns the height.
function arrange(racks, width, pitch, rows, spacing) {
    let x = 0, y = 0, lineHeight = 0;
    for (const rack of racks) {
        rack.columns = Math.max(1, Math.min(Math.ceil(rack.nodes.length / rows), Math.floor(width / pitch)));
        rack.width = Math.max(rack.columns * pitch, spacing.labelWidth);
        if (x > 0 && x + rack.width > width) [x, y, lineHeight] = [0, y + lineHeight + spacing.below, 0];
        [rack.x, rack.y] = [x, y + spacing.labelHeight];
        x += rack.width + spacing.beside;
        lineHeight = Math.max(lineHeight, spacing.labelHeight + Math.ceil(rack.nodes.length / rack.columns) * pitch);
    }
    return y + lineHeight;
}

// The largest cells at which all racks fit: with their names if possible, or else the smallest that can be told apart.
function fit(racks, width, room) {
    const usual = racks.map((rack) => rack.nodes.length).sort((a, b) => a - b)[racks.length >> 1] ?? 1;
    const rows = racks.length === 1 ? 1 : 2 ** Math.floor(Math.log2(Math.sqrt(usual)));
    let layout;
    for (const spacing of [LABELLED, DENSE]) {
        for (let pitch = PITCH_MAX; pitch >= PITCH_MIN; pitch--) {
            layout = { pitch, labelled: spacing === LABELLED, height: arrange(racks, width, pitch, rows, spacing) };
            if (layout.height <= room) return layout;
        }
    }
    return layout;
}

export class NodeMap {
    #racks = [];
    #chosen = new Set();
    #pitch = PITCH_MAX;

    constructor(frame) {
        this.frame = frame;
        this.canvas = frame.querySelector("canvas");
        new ResizeObserver(() => this.draw()).observe(frame);
        matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    }

    show(nodes) {
        this.#racks = groupByRack(nodes);
        this.draw();
    }

    choose(names) {
        if (names.length === 0 && this.#chosen.size === 0) return;
        this.#chosen = new Set(names);
        this.draw();
    }

    nodeAt(x, y) {
        for (const rack of this.#racks) {
            const column = Math.floor((x - rack.x) / this.#pitch);
            const row = Math.floor((y - rack.y) / this.#pitch);
            const node = column >= 0 && column < rack.columns && rack.nodes[row * rack.columns + column];
            if (node) return node;
        }
        return null;
    }

    draw() {
        const width = this.frame.clientWidth;
        if (width === 0) return;
        const { pitch, labelled, height } = fit(this.#racks, width, this.frame.clientHeight);
        this.#pitch = pitch;
        Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
        Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });

        const style = getComputedStyle(this.frame);
        const names = ["track", "blue", "amber", "violet", "red", "muted", "card", "grey"];
        const colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
        const pen = this.canvas.getContext("2d");
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.font = `500 11px ${style.fontFamily}`;
        for (const rack of this.#racks) {
            if (labelled) this.#drawLabel(pen, colours, rack);
            rack.nodes.forEach((node, index) => {
                const x = rack.x + (index % rack.columns) * pitch;
                const y = rack.y + Math.floor(index / rack.columns) * pitch;
                this.#drawNode(pen, colours, node, x, y);
            });
        }
    }

    #drawLabel(pen, colours, rack) {
        let label = rack.name || (this.#racks.length > 1 ? "other" : "all nodes");
        // The end of a name is what tells racks apart.
        while (label.length > 2 && pen.measureText(label).width > rack.width) label = `…${label.slice(2)}`;
        pen.fillStyle = colours.muted;
        pen.fillText(label, rack.x, rack.y - 5);
    }

    #drawNode(pen, colours, node, x, y) {
        const size = this.#pitch - Math.max(1, Math.round(this.#pitch / 9));
        const share = node.allocatable > 0 ? Math.min(node.used / node.allocatable, 1) : 0;
        const filled = share > 0 && node.state !== "failed" ? Math.max(1, Math.round(size * share)) : 0;
        const chosen = this.#chosen.has(node.name);
        const room = { failed: colours.red, cordoned: colours.grey, tainted: colours.grey }[node.state] ?? colours.track;
        pen.fillStyle = node.hold && node.state !== "failed" ? colours.amber : room;
        pen.globalAlpha = node.allocatable > 0 || node.state ? 1 : 0.4;
        pen.fillRect(x, y, size, size - filled);
        pen.fillStyle = chosen && !node.hold ? colours.violet : colours.blue;
        pen.globalAlpha = chosen || this.#chosen.size === 0 ? 1 : 0.5;
        pen.fillRect(x, y + size - filled, size, filled);
        pen.globalAlpha = 1;

        const line = (pen.lineWidth = Math.max(1, Math.round(size / 10)));
        if (chosen || node.hold) {
            pen.strokeStyle = chosen ? colours.violet : colours.amber;
            pen.strokeRect(x + line / 2, y + line / 2, size - line, size - line);
        }
        if (node.state === "cordoned" || node.state === "failed") {
            const [near, far] = [line, size - line];
            pen.strokeStyle = node.state === "failed" ? colours.card : colours.red;
            pen.beginPath();
            pen.moveTo(x + near, y + far);
            pen.lineTo(x + far, y + near);
            if (node.state === "failed") {
                pen.moveTo(x + near, y + near);
                pen.lineTo(x + far, y + far);
            }
            pen.stroke();
        }
    }
}
