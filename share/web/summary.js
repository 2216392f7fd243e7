// The words around a flame graph: what it is of, the verdict, the legend and the notes.
/* global make, makeButton, UNITS, changeCells */
/* exported makeSummary, makeLegend, makeKeyHelp, makeAppendix */
'use strict';

/** @param {string[]} names @param {Comparison} diff @param {(name: number) => void} choose */
function makeVerdict(names, { verdict, opening, causes }, choose) {
    const cost = verdict.slice(0, opening).map((sentence) => make('p', { class: 'pm-cost' }, sentence));
    const ending = verdict.slice(opening + causes.length).map((sentence) => make('p', {}, sentence));
    const lines = causes.map(([name, grew], index) =>
        make(
            'p',
            { class: 'pm-cause' },
            make('span', { class: grew ? 'pm-up' : 'pm-down', 'aria-hidden': 'true' }, grew ? '▲' : '▼'),
            makeButton(names[name], () => choose(name)),
            verdict[opening + index].slice(names[name].length),
        ),
    );
    return [...cost, ...lines, ...ending];
}

/** @param {PictureData} data @param {(name: number) => void} choose */
function makeSummary({ title, kind, period, sides, names, diff }, choose) {
    const lines = [...(period ? [period] : []), `${kind} · ${diff ? diff.legend : sides[0]}`];
    const header = make('header', {}, make('h1', {}, title), ...lines.map((line) => make('p', { class: 'pm-quiet' }, line)));
    if (!diff) return [header];
    const sources = diff.sources.map((source, side) =>
        make(
            'p',
            { class: 'pm-source' },
            make('b', { class: 'pm-side' }, 'AB'[side]),
            source,
            make('span', { class: 'pm-quiet' }, ` · ${sides[side]}`),
        ),
    );
    const verdict = make('div', {}, ...makeVerdict(names, diff, choose));
    return [
        header,
        make('section', { class: 'pm-card pm-verdict' }, verdict, ...sources),
        ...diff.warnings.map((text) =>
            make('p', { class: 'pm-card pm-warning' }, make('b', {}, 'Warning: '), text),
        ),
    ];
}

/** @param {Scene} scene */
function makeLegend(scene) {
    if (!scene.data.diff) return [];
    const keys = [
        ['grew-much', 'grew 1.5× or more'],
        ['grew', 'grew'],
        ['plain', 'noise, or untested'],
        ['shrank', 'shrank'],
        ['shrank-much', 'shrank 1.5× or more'],
    ].map(([tone, meaning]) => {
        const swatch = make('span', { class: 'pm-swatch' });
        swatch.style.background = scene.colour(tone);
        return make('span', {}, swatch, meaning);
    });
    return [...keys, make('span', {}, 'Width is the mean of A and B.')];
}

/** @param {PictureData} data */
function makeKeyHelp(data) {
    const keys = [
        ['←↑↓→', 'move'],
        ['Enter', 'or click to zoom'],
        ['Esc', 'reset'],
        ['/', 'search'],
        ['i', 'invert'],
        ...(data.functions ? [['c', 'callers and callees']] : []),
    ].map(([key, action]) => make('span', {}, make('kbd', {}, key), ` ${action}`));
    return make('div', { class: 'pm-keys pm-small' }, ...keys);
}

/** The heap figures and the notes. @param {PictureData} data */
function makeAppendix({ diff }) {
    if (!diff) return [];
    const notes = [
        'A change is coloured if it is significant, with false discoveries held to 5%.',
        ...diff.notes,
    ].map((note) => make('p', {}, note));
    const footer = make('section', { class: 'pm-small pm-notes' }, ...notes);
    if (diff.heap.length === 0) return [footer];
    const titles = ['Memory of a process', 'A', 'B', 'Change', '95% interval', 'Result'];
    const head = make('tr', {}, ...titles.map((title) => make('th', { scope: 'col' }, title)));
    const rows = diff.heap.map(([title, change]) =>
        make('tr', {}, make('td', {}, title), ...changeCells(UNITS.bytes, change)),
    );
    const table = make('table', {}, make('thead', {}, head), make('tbody', {}, ...rows));
    return [footer, make('section', { class: 'pm-card pm-scroll pm-heap pm-changes' }, table)];
}
