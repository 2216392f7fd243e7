// The sortable table of functions.
/* global make, makeButton, unitOf, countText, changeText, intervalText, changeClass, outcomeText */
/* exported FunctionTable, changeCells */
'use strict';

const TABLE_PAGE = 100;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: FunctionRow) => number | string} key
 */

/** A, B, the change, its interval and the result. @param {Unit} unit @param {Change} change */
function changeCells(unit, change) {
    return [
        make('td', {}, unit.value(change[0])),
        make('td', {}, unit.value(change[1])),
        make('td', { class: changeClass(change) }, changeText(unit, change)),
        make('td', { class: 'pm-quiet' }, intervalText(unit, change)),
        make('td', { class: changeClass(change) }, outcomeText(change)),
    ];
}

/** @param {PictureData} data @param {string} title @param {1 | 2} part @returns {Column[]} */
function figureColumns(data, title, part) {
    if (!data.diff) return [{ title, key: (row) => row[part][0] }];
    const change = (/** @type {FunctionRow} */ row) => /** @type {Change} */ (row[part]);
    return [
        { title: `${title} A`, key: (row) => change(row)[0] },
        { title: `${title} B`, key: (row) => change(row)[1] },
        { title: 'Change', key: (row) => change(row)[1] - change(row)[0] },
        { title: '95% interval', key: (row) => change(row)[2] ?? -1 },
        { title: 'Result', key: (row) => change(row)[3] },
    ];
}

/** @param {PictureData} data @param {Change | [number]} figure */
function figureCells(data, figure) {
    if (figure.length !== 1) return changeCells(unitOf(data), figure);
    const cell = make('td', { class: 'pm-share' }, unitOf(data).value(figure[0] * (data.bytes ?? 1)));
    cell.style.setProperty('--share', `${100 * figure[0]}%`);
    return [cell];
}

class FunctionTable {
    /** @param {Scene} scene @param {FunctionRow[]} rows @param {(name: number) => void} choose */
    constructor(scene, rows, choose) {
        const { data } = scene;
        this.scene = scene;
        this.rows = [...rows];
        this.choose = choose;
        this.limit = TABLE_PAGE;
        /** @type {Column[]} */
        const columns = [
            { title: 'Function', key: (row) => data.names[row[0]] },
            ...figureColumns(data, 'Total', 1),
            ...figureColumns(data, 'Self', 2),
        ];
        /** @type {HTMLElement[]} */
        this.headings = columns.map((column, index) =>
            make('th', { scope: 'col' }, makeButton(column.title, () => this.sort(column, index))),
        );
        if (!data.diff) this.headings[2].setAttribute('aria-sort', 'descending');
        this.body = make('tbody');
        this.count = make('span', { class: 'pm-small' });
        this.more = makeButton('Show more', () => {
            this.limit *= 2;
            this.update();
        });
        const head = make('thead', {}, make('tr', {}, ...this.headings));
        this.element = make(
            'section',
            { class: `pm-card pm-functions${data.diff ? ' pm-changes' : ''}` },
            make('div', { class: 'pm-bar' }, make('h2', {}, 'Functions'), this.count),
            make('div', { class: 'pm-scroll' }, make('table', {}, head, this.body)),
            this.more,
        );
        this.update();
    }

    /** @param {Column} column @param {number} index */
    sort({ key }, index) {
        const before = this.headings[index].getAttribute('aria-sort');
        const ascends = before ? before === 'descending' : index === 0;
        for (const heading of this.headings) heading.removeAttribute('aria-sort');
        this.headings[index].setAttribute('aria-sort', ascends ? 'ascending' : 'descending');
        const sign = ascends ? 1 : -1;
        this.rows.sort((a, b) => sign * (Number(key(a) > key(b)) - Number(key(a) < key(b))));
        this.update();
    }

    update() {
        const { data, matches } = this.scene;
        const rows = this.rows.filter(([name]) => !matches || matches[name]);
        this.body.replaceChildren();
        for (const [name, total, self] of rows.slice(0, this.limit)) {
            const link = make('td', {}, makeButton(data.names[name], () => this.choose(name)));
            this.body.append(
                make('tr', {}, link, ...figureCells(data, total), ...figureCells(data, self)),
            );
        }
        this.more.hidden = rows.length <= this.limit;
        const found = countText(rows.length, matches ? 'matching function' : 'function');
        this.count.textContent = `${found}. Choose one to see its callers and callees.`;
    }
}
