// The lists of experiments and services, from which the other views are a click away.
/* global make, makeButton, timeText, plainText, linkTo, sourceOf, canSelect, withLabel, usualSides */
/* exported makeOverview */
'use strict';

const LIST_PAGE = 25;
/** As PM_MAX_LISTED_VALUES. */
const MOST_VALUES = 200;

/**
 * A card with a table that can be searched, and shows more rows on request.
 * @param {string} title @param {string[]} headings @param {HTMLElement[]} tools
 * @param {{name: string, cells: () => (Node | string)[]}[]} rows
 */
function makeList(title, headings, tools, rows) {
    let limit = LIST_PAGE;
    const body = make('tbody');
    const query = make('input', { type: 'search', placeholder: 'Search', 'aria-label': `Search ${title}` });
    const more = makeButton('Show more', () => {
        limit *= 4;
        update();
    });
    function update() {
        const found = rows.filter(({ name }) => name.toLowerCase().includes(query.value.toLowerCase()));
        const shown = found.slice(0, limit).map(({ cells }) => make('tr', {}, ...cells().map((cell) => make('td', {}, cell))));
        body.replaceChildren(...(shown.length > 0 ? shown : [make('tr', {}, make('td', {}, 'No name has that text.'))]));
        more.hidden = found.length <= limit;
    }
    query.addEventListener('input', update);
    query.hidden = rows.length <= LIST_PAGE / 2;
    update();
    const head = make('tr', {}, ...headings.map((heading) => make('th', { scope: 'col' }, heading)));
    return make(
        'section',
        { class: `pm-card pm-list pm-${title.toLowerCase()}` },
        make('div', { class: 'pm-bar' }, make('h2', {}, title), query, ...tools),
        make('div', { class: 'pm-scroll' }, make('table', {}, make('thead', {}, head), body)),
        more,
    );
}

/** @param {Question} question @param {Catalog} catalog */
function makeExperiments(question, catalog) {
    if (catalog.experiments.length === 0) {
        const advice = 'None in this time. To put a process in one, start it with PMPROF_EXPERIMENT=ID, or give its daemon --experiment ID.';
        return make('section', { class: 'pm-card' }, make('h2', {}, 'Experiments'), make('p', { class: 'pm-quiet' }, advice));
    }
    const sides = usualSides(question, catalog);
    const compare = make('a', { class: 'pm-button pm-primary' }, 'Compare A and B');
    const aim = () => (compare.href = linkTo(question, { view: 'diff', labels: '', ...sides }));
    aim();
    /** @param {'a' | 'b'} side @param {string} id */
    function makeRadio(side, id) {
        const radio = make('input', { type: 'radio', name: side, 'aria-label': `${plainText(id)} as ${side.toUpperCase()}` });
        radio.checked = sides[side] === sourceOf(id);
        radio.addEventListener('change', () => {
            sides[side] = sourceOf(id);
            aim();
        });
        return radio;
    }
    const minute = (/** @type {number} */ time) => timeText(time).slice(0, 16);
    const latest = (/** @type {Experiment} */ { last_us }) => Math.floor(last_us / 3600e6);
    const rows = [...catalog.experiments].sort((one, other) => latest(other) - latest(one)).map((experiment) => {
        const { id, samples, dumps, hosts, first_us, last_us } = experiment;
        const change = { view: 'profile', source: sourceOf(id), labels: '', ...(samples === 0 && { type: 'heap', group: '' }) };
        const cells = () => [
            make('a', { href: linkTo(question, change) }, plainText(id)),
            makeRadio('a', id),
            makeRadio('b', id),
            ...[samples, dumps, hosts].map((count) => count.toLocaleString('en')),
            ...[first_us, last_us].map(minute),
        ];
        return { name: id, cells };
    });
    const headings = ['Experiment', 'A', 'B', 'Samples', 'Heap dumps', 'Hosts', 'First (UTC)', 'Last (UTC)'];
    return makeList('Experiments', headings, rows.length > 1 ? [compare] : [], rows);
}

/** @param {Question} question @param {string} key @param {string} noun @param {string[]} values */
function makeLabelList(question, key, noun, values) {
    const rows = values.map((value) => {
        const narrowed = { source: '', ...withLabel({ ...question, labels: '' }, key, value) };
        const link = (/** @type {string} */ view, /** @type {string} */ text) =>
            make('a', { href: linkTo(question, { view, ...narrowed }) }, text);
        const cells = () =>
            canSelect(value)
                ? [link('profile', plainText(value)), link('memory', 'Memory')]
                : [plainText(value), make('span', { class: 'pm-quiet' }, 'No selector can name it')];
        return { name: value, cells };
    });
    const list = makeList(`${noun}s`, [noun, ''], [], rows);
    const cut = `Only the first ${MOST_VALUES} are listed. For another, choose “Other…” in a view's menu for this label.`;
    if (values.length >= MOST_VALUES) list.append(make('p', { class: 'pm-small' }, cut));
    return list;
}

/** @param {Question} question @param {Catalog} catalog */
function makeOverview(question, catalog) {
    const lists = [['service', 'Service'], ['host', 'Host']].flatMap(([key, noun]) => {
        const values = catalog.labels.get(key);
        return values ? [makeLabelList(question, key, noun, values)] : [];
    });
    const keys = [['1–4', 'views'], ['r', 'refresh'], ['d', 'download']].map(([key, action]) =>
        make('span', {}, make('kbd', {}, key), ` ${action}`),
    );
    return make(
        'div',
        { class: 'pm-picture' },
        makeExperiments(question, catalog),
        make('div', { class: 'pm-columns' }, ...lists),
        make('div', { class: 'pm-keys pm-small' }, make('span', {}, 'Choose a name for its flame graph.'), ...keys),
    );
}
