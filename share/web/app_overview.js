// What there is to choose from: the lists of experiments and services, and the usual sides of a diff.
/* global make, makeButton, timeText, plainText, linkTo, sourceOf, canSelect, withLabel, matchNames */
/* global termsOf, termKey, termValue, makeChanges, fetchServiceCores */
/* exported PERIODS, usualSides, tickedSides, makeOverview */
'use strict';

const LIST_PAGE = 25;
/** As PM_MAX_LISTED_VALUES. */
const MOST_VALUES = 200;
const PERIODS = { before: 'since=2h,until=1h', last: 'since=1h' };

/** What a host, a service or an hour is compared with: another of its kind. @param {string} side @param {Catalog} catalog */
function counterpartOf(side, { labels }) {
    const periods = Object.values(PERIODS);
    if (periods.includes(side)) return periods.find((other) => other !== side);
    const [term = '', ...others] = termsOf(side);
    const key = termKey(term);
    const values = others.length > 0 ? [] : (labels.get(key) ?? []).filter(canSelect).map((value) => value.replaceAll(',', ',,'));
    const at = values.indexOf(termValue(term));
    return values.length > 1 ? `${key}=${values[at + 1] ?? values[at - 1]}` : undefined;
}

/** @param {string} one @param {string} other */
function sharedStart(one, other) {
    let length = 0;
    while (length < one.length && one[length] === other[length]) length++;
    return length;
}

/**
 * The sides as chosen, or else experiments: the one that was last looked at and the one most like
 * it in name, or those that ran last. A is the one whose name says that it is the baseline, or else
 * comes first.
 * @param {Question} question @param {Catalog} catalog @param {Candidate[]} candidates
 */
function usualSides({ a, b, source }, catalog, candidates = catalog.experiments) {
    if (a && b) return { a, b };
    const counterpart = counterpartOf(a || b, catalog);
    if (counterpart) return { a: a || counterpart, b: b || counterpart };
    const isBaseline = (/** @type {string} */ id) => Number(/control|base|before|old/i.test(id));
    const likeness = (/** @type {Candidate} */ { id }) => (sourceOf(id) === source ? source.length + 1 : sharedStart(sourceOf(id), source));
    const wanted = Number(!a) + Number(!b);
    const spare = [...candidates]
        .sort((one, other) => likeness(other) - likeness(one) || other.last_us - one.last_us)
        .map(({ id }) => sourceOf(id))
        .filter((other) => other !== a && other !== b)
        .slice(0, wanted)
        .sort((one, other) => isBaseline(other) - isBaseline(one) || one.localeCompare(other, 'en', { numeric: true }));
    if (spare.length < wanted) return { a, b };
    return { a: a || (spare.shift() ?? ''), b: b || (spare.shift() ?? '') };
}

/** @template {{name: string}} Row @param {Row[]} rows @param {string} query */
function findRows(rows, query) {
    try {
        const matches = matchNames(rows.map(({ name }) => name), query);
        return rows.filter((_, index) => matches[index]);
    } catch {
        return []; // a regular expression that is still being typed
    }
}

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
        const found = findRows(rows, query.value);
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

/** It takes along the sides that are ticked by then. @param {Question} question @param {Partial<Question>} change @param {string} text */
function makeLink(question, change, text) {
    const link = make('a', { href: linkTo(question, change) }, text);
    for (const name of ['pointerdown', 'click']) link.addEventListener(name, () => (link.href = linkTo(question, change)));
    return link;
}

/** Of the question's sides, those that the list can show as ticks. @param {Question} question @param {Catalog} catalog */
function tickedSides(question, { experiments }) {
    const [a, b] = [question.a, question.b].map((side) => (experiments.some(({ id }) => sourceOf(id) === side) ? side : ''));
    return { a, b };
}

/** @param {Question} question @param {Catalog} catalog @param {Ask} tick */
function makeExperiments(question, catalog, tick) {
    if (catalog.experiments.length === 0) {
        const advice = 'None in this time. To put a process in one, start it with PMPROF_EXPERIMENT=ID, or give its daemon --experiment ID.';
        return make('section', { class: 'pm-card' }, make('h2', {}, 'Experiments'), make('p', { class: 'pm-quiet' }, advice));
    }
    const sides = usualSides(question, catalog);
    const compare = make('a', { class: 'pm-button pm-primary' }, 'Compare A and B');
    const aim = () => (compare.href = linkTo(question, { view: 'diff', ...sides }));
    aim();
    /** @param {'a' | 'b'} side @param {string} id */
    function makeRadio(side, id) {
        const radio = make('input', { type: 'radio', name: side, 'aria-label': `${plainText(id)} as ${side.toUpperCase()}` });
        radio.checked = sides[side] === sourceOf(id);
        radio.addEventListener('change', () => {
            sides[side] = sourceOf(id);
            aim();
            tick(sides);
        });
        return radio;
    }
    const minute = (/** @type {number} */ time) => timeText(time).slice(0, 16);
    const latest = (/** @type {Experiment} */ { last_us }) => Math.floor(last_us / 3600e6);
    const rows = [...catalog.experiments].sort((one, other) => latest(other) - latest(one)).map((experiment) => {
        const { id, samples, dumps, hosts, first_us, last_us } = experiment;
        const change = { view: 'profile', source: sourceOf(id), ...(samples === 0 && { type: 'heap', group: '' }) };
        const cells = () => [
            makeLink(question, change, plainText(id)),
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

/**
 * @param {Question} question @param {string} key @param {string} noun @param {string[]} values
 * @param {Map<string, number | null>} [cores] of each value
 */
function makeLabelList(question, key, noun, values, cores) {
    const rows = values.map((value) => {
        const narrowed = withLabel(question, key, value);
        const link = (/** @type {string} */ view, /** @type {string} */ text) => makeLink(question, { view, ...narrowed }, text);
        const figures = cores ? [cores.get(value)?.toLocaleString('en', { maximumSignificantDigits: 3 }) ?? ''] : [];
        const cells = () =>
            canSelect(value)
                ? [link('profile', plainText(value)), ...figures, link('memory', 'Memory')]
                : [plainText(value), ...figures, make('span', { class: 'pm-quiet' }, 'No selector can name it')];
        return { name: value, cells };
    });
    const list = makeList(`${noun}s`, [noun, ...(cores ? ['Cores'] : []), ''], [], rows);
    const cut = `Only the first ${MOST_VALUES} are listed. For another, choose “Other…” in a view's menu for this label.`;
    if (values.length >= MOST_VALUES) list.append(make('p', { class: 'pm-small' }, cut));
    return list;
}

/**
 * Ranks the list by cores, once the collector has added them up.
 * @param {HTMLElement} list @param {Question} question @param {string[]} services @param {AbortSignal} signal
 */
async function rankServices(list, question, services, signal) {
    try {
        const cores = await fetchServiceCores(question, signal);
        const known = (/** @type {string} */ name) => !/^\[(others|no service)]$/.test(name);
        const ranked = [...new Set([...[...cores.keys()].filter(known), ...services])];
        list.replaceWith(makeLabelList(question, 'service', 'Service', ranked, cores));
    } catch (error) {
        list.append(make('p', { class: 'pm-small' }, `The collector gave no cores: ${plainText(String(error))}`));
    }
}

/**
 * @param {Question} question @param {Catalog} catalog @param {AbortSignal} signal
 * @param {Ask} tick called with the sides that the reader ticks
 */
function makeOverview(question, catalog, tick, signal) {
    const lists = [['service', 'Service'], ['host', 'Host']].flatMap(([key, noun]) => {
        const values = catalog.labels.get(key);
        return values ? [makeLabelList(question, key, noun, values)] : [];
    });
    const services = catalog.labels.get('service');
    if (services) rankServices(lists[0], question, services, signal);
    const keys = [['1–4', 'views'], ['r', 'refresh'], ['d', 'download']].map(([key, action]) =>
        make('span', {}, make('kbd', {}, key), ` ${action}`),
    );
    return make(
        'div',
        { class: 'pm-picture' },
        makeChanges(question, signal),
        makeExperiments(question, catalog, tick),
        make('div', { class: 'pm-columns' }, ...lists),
        make('div', { class: 'pm-keys pm-small' }, make('span', {}, 'Choose a name for its flame graph.'), ...keys),
    );
}
