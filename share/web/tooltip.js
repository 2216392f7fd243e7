// The figures of the frame that the pointer or the keyboard is on.
/* global make, UNITS, unitOf, countText, changeText, intervalText, changeClass, outcomeText, changeOf */
/* global placeTooltip */
/* exported makeTooltip, nameOf */
'use strict';

/** @param {PictureData} data @param {PathNode} node */
function nameOf(data, node) {
    return node.name < 0 ? 'all' : data.names[node.name];
}

/** What a side's value rests on. @param {PathNode} node @param {number} side @param {boolean} isHeap */
function countOf(node, side, isHeap) {
    if (!isHeap) return ` · ${countText(node.samples[side], 'sample')}`;
    const objects = Math.round(node.objects[side]);
    return objects > 0 ? ` · ${countText(objects, 'object')}` : '';
}

/** @param {PictureData} data @param {Tree} tree @param {PathNode} node */
function figuresOf(data, tree, node) {
    const unit = unitOf(data);
    const suffix = data.unit === 'threads' ? ' threads' : '';
    const amount = (/** @type {number} */ side) =>
        `${unit.value(node.values[side])}${suffix}${countOf(node, side, !!data.objects)}`;
    if (!data.diff) {
        const { parent } = node;
        const rows = [['Total', amount(0)]];
        if (data.bytes) rows.push(['Of all', UNITS.share.value(node.weight / data.bytes)]);
        if (parent && parent.name >= 0)
            rows.push(['Of parent', UNITS.share.value(node.weight / parent.weight)]);
        return rows;
    }
    const change = changeOf(node);
    const only = ['; only in B', '; only in A'][node.samples.indexOf(0)] ?? '';
    return [
        ['A', amount(0)],
        ['B', amount(1)],
        ['Change', `${changeText(unit, change)} ${unit.steps}`.trim()],
        ['95% interval', intervalText(unit, change)],
        ['Result', outcomeText(change, tree.untested) + only, changeClass(change)],
    ].filter(([, text]) => text);
}

/** @param {PictureData} data */
function makeTooltip(data) {
    const element = make('div', { class: 'pm-card pm-tooltip', role: 'status', hidden: '' });
    return {
        element,
        /** @param {string} text @param {number} x @param {number} y */
        say: (text, x, y) => placeTooltip(element, x, y, make('p', {}, text)),
        /** @param {Tree} tree @param {PathNode} node @param {number} x @param {number} y */
        show(tree, node, x, y) {
            const rows = figuresOf(data, tree, node).flatMap(([term, text, style = '']) => [
                make('dt', {}, term),
                make('dd', { class: style }, text),
            ]);
            const name = make('p', { class: 'pm-name' }, nameOf(data, node));
            placeTooltip(element, x, y, name, make('dl', {}, ...rows));
        },
        hide() {
            element.hidden = true;
        },
    };
}
