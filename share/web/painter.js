// Lays frames out in rows, and paints a row on a canvas.
/* global make, SIGNIFICANT, nameOf */
/* exported ROW, makePalette, layOut, paintRow */
'use strict';

const ROW = 20;
const LEAST_WIDTH = 1.5;
const LARGE_RATIO = 1.5;

/** Reads the colours of palette.css, which change with the reader's theme. */
function makePalette() {
    const element = make('span', { hidden: '' });
    /** @type {Map<string, string>} */
    const known = new Map();
    return {
        element,
        forget: () => known.clear(),
        colour(/** @type {string} */ name) {
            if (!known.get(name)) {
                element.className = `pm-${name}`;
                known.set(name, getComputedStyle(element).fill);
            }
            return known.get(name) ?? '';
        },
    };
}

/** As src/render/web/static_svg.c chooses it. @param {PictureData} data @param {PathNode} node */
function toneOf(data, node) {
    if (node.test?.[1] === SIGNIFICANT) {
        const [a, b] = node.values;
        const isLarge = Math.max(a, b) >= LARGE_RATIO * Math.min(a, b);
        return (b > a ? 'grew' : 'shrank') + (isLarge ? '-much' : '');
    }
    if (data.diff || node.name < 0 || data.names[node.name].startsWith('[')) return 'plain';
    let hash = 0;
    for (const letter of data.names[node.name])
        hash = (hash * 31 + Number(letter.codePointAt(0))) % 65521;
    return `tone-${hash % 8}`;
}

/**
 * The boxes at each depth, when `zoomed` and its ancestors are `width` wide.
 * @param {Tree} tree @param {PathNode} zoomed @param {number} width
 */
function layOut(tree, zoomed, width) {
    /** @type {Box[][]} */
    const rows = [];
    for (let node = /** @type {PathNode | null} */ (zoomed); node; node = node.parent)
        rows.push([{ node, x: 0, width }]);
    rows.reverse();
    for (;;) {
        /** @type {Box[]} */
        const row = [];
        for (const parent of rows[rows.length - 1]) {
            let x = parent.x;
            /** @type {Box | null} */
            let thin = null;
            for (const node of parent.node ? tree.childrenOf(parent.node) : []) {
                const size = (width * node.weight) / zoomed.weight;
                if (size >= LEAST_WIDTH) {
                    row.push({ node, x, width: size });
                    thin = null;
                } else {
                    if (!thin) row.push((thin = { node: null, x, width: 0 }));
                    thin.width += size;
                }
                x += size;
            }
        }
        if (row.length === 0) return rows;
        rows.push(row);
    }
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {Box[]} row @param {number} y
 * @param {{zoomed: PathNode, marked: PathNode | null, letterWidth: number}} view
 */
function paintRow(pen, scene, row, y, { zoomed, marked, letterWidth }) {
    for (const { node, x, width } of row) {
        const isMatch = Boolean(node && scene.matches?.[node.name]);
        const isDim = scene.matches ? !isMatch : node && node.depth < zoomed.depth;
        const shown = width - Math.min(1, width / 4);
        pen.globalAlpha = isDim ? 0.3 : 1;
        pen.fillStyle = scene.colour(node ? toneOf(scene.data, node) : 'thin');
        pen.beginPath();
        pen.roundRect(x, y, shown, ROW - 1, width > 6 ? 2.5 : 0);
        pen.fill();
        if (!node) continue;
        pen.globalAlpha = isDim ? 0.6 : 1;
        pen.fillStyle = pen.strokeStyle = scene.colour('label');
        if (isMatch || node === marked) {
            pen.lineWidth = node === marked ? 2 : 1;
            pen.strokeRect(x + 0.5, y + 0.5, shown - 1, ROW - 2);
        }
        const room = Math.floor((width - 8) / letterWidth);
        if (room < 3) continue;
        const name = nameOf(scene.data, node);
        const label = name.length > room ? `${name.slice(0, room - 1)}…` : name;
        pen.fillText(label, x + 4, y + ROW - 6, width - 8);
    }
}
