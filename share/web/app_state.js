// The page's question: how it is kept in the URL's fragment, and put to the collector.
/* exported VIEWS, USUAL_SINCE, readAddress, addressOf, linkTo, plainText, sourceOf, canSelect */
/* exported labelsOf, withLabel, overriddenKeys, shownQuestion, instantOf, rangeOf, isReversed */
/* exported termsOf, termKey, termValue, sourcesOf, argumentsOf, isOfLocks */
'use strict';

const VIEWS = new Map([
    ['overview', 'Overview'],
    ['profile', 'Flame graph'],
    ['diff', 'Diff'],
    ['memory', 'Memory'],
]);
const USUAL_SINCE = '24h';
const QUESTION_KEYS = /** @type {const} */ ([
    'view', 'source', 'a', 'b', 'labels', 'type', 'normalize', 'focus', 'group', 'top', 'since', 'until',
]);

/** @returns {{question: Question, view: Arrangement}} */
function readAddress() {
    const terms = new URLSearchParams(location.hash.slice(1));
    const text = (/** @type {string} */ key) => terms.get(key) ?? '';
    const question = /** @type {Question} */ ({});
    for (const key of QUESTION_KEYS) question[key] = text(key);
    if (!VIEWS.has(question.view)) question.view = 'overview';
    const [search, chosen] = [text('search'), text('function')];
    const [zoom, hidden, fitted] = ['zoom', 'hide', 'fit'].map((key) => terms.getAll(key));
    return { question, view: { search, chosen, inverted: terms.has('inverted'), zoom, hidden, fitted } };
}

/** @param {Question} question @param {Partial<Arrangement>} view */
function addressOf(question, { search, inverted, chosen, zoom = [], hidden = [], fitted = [] } = {}) {
    const terms = [
        ...QUESTION_KEYS.map((key) => [key, question[key]]),
        ['inverted', inverted ? '1' : ''],
        ['search', search ?? ''],
        ['function', chosen ?? ''],
        ...zoom.map((name) => ['zoom', name]),
        ...hidden.map((name) => ['hide', name]),
        ...fitted.map((name) => ['fit', name]),
    ];
    const text = new URLSearchParams(terms.filter(([, value]) => value)).toString();
    return `#${text.replace(/%(2C|3A|3D)/g, decodeURIComponent)}`;
}

/** Unless it names a view, the arrangement is kept. @param {Question} question @param {Partial<Question>} change */
function linkTo(question, change) {
    return addressOf(shownQuestion({ ...question, ...change }), change.view ? {} : readAddress().view);
}

/** Spells out characters that would hide or reorder the text around them. @param {string} text */
function plainText(text) {
    return text.replace(/[\p{Cc}\p{Cf}]/gu, (letter) => `\\u${letter.codePointAt(0)?.toString(16).padStart(4, '0')}`);
}

/** The selector of an experiment, such that no command takes it for a path. @param {string} id */
function sourceOf(id) {
    return /^\w[\w.-]*$/.test(id) ? id : `experiment=${id}`;
}

/** Whether a selector can hold this value of a label. @param {string} value */
function canSelect(value) {
    return value !== '' && value !== ',' && value === value.trim();
}

/** @param {string} type */
function isOfLocks(type) {
    return type === 'lock' || type === 'waiters';
}

/** Two commas stand for one, and stay as they are. @param {string} selector @returns {string[]} */
function termsOf(selector) {
    return selector.match(/(?:[^,]|,,)+/g) ?? [];
}

/** '' for an experiment's ID. @param {string} term */
function termKey(term) {
    return /^([^=]*)=/.exec(term)?.[1].trim() ?? '';
}

/** @param {string} term */
function termValue(term) {
    return term.slice(term.indexOf('=') + 1);
}

/** @param {Question} question @returns {Map<string, string>} */
function labelsOf({ labels }) {
    return new Map(termsOf(labels).map((term) => [termKey(term), termValue(term).replaceAll(',,', ',')]));
}

/** @param {Question} question @param {string} key @param {string} value empty for any */
function withLabel(question, key, value) {
    const labels = [...labelsOf(question).set(key, value)].filter(([, text]) => text);
    return { labels: labels.map((term) => term.join('=').replaceAll(',', ',,')).join(',') };
}

/** The selectors that the view has menus for. @param {Question} question */
function sourcesOf({ view, source, a, b }) {
    return view === 'diff' ? [a, b] : [source];
}

/** The keys that every source has a value of its own for, so that no label can narrow it. @param {Question} question */
function overriddenKeys(question) {
    const [first, ...others] = sourcesOf(question).map((source) => termsOf(source).map(termKey));
    return first.filter((key) => key && others.every((keys) => keys.includes(key)));
}

/** Without the filters that its view would hide, or that would do nothing. @param {Question} asked @returns {Question} */
function shownQuestion(asked) {
    const question = asked.view === 'diff' ? asked : { ...asked, focus: '' };
    if (question.view === 'overview') return { ...question, source: '', labels: '' };
    const idle = ['', ...overriddenKeys(question)];
    return { ...question, labels: termsOf(question.labels).filter((term) => !idle.includes(termKey(term))).join(',') };
}

const ISO_TIME = /^\s*(\d{4})-?(\d\d)-?(\d\d)(?:[T ](\d\d):?(\d\d)(?::?([\d.]+))?)? ?(Z|[+-][\d:]+)?\s*$/i;
const AGE_SECONDS = new Map(Object.entries({ us: 1e-6, ms: 1e-3, '': 1, s: 1, m: 60, min: 60, h: 3600, d: 86400, w: 604800 }));

/** The collector and the commands would take a time with no zone as their own local time. @param {string} text */
function inUtc(text) {
    const parts = ISO_TIME.exec(text);
    return parts && !parts[7] ? `${text.trim()}Z` : text;
}

/** Unix milliseconds for a time or an age, as pm_time_parse reads them; or NaN. @param {string} text */
function instantOf(text, now = Date.now()) {
    const [, year, month, day, hour = '00', minute = '00', second = '0', zone = 'Z'] = ISO_TIME.exec(text) ?? [];
    const offset = zone.toUpperCase().replace(/^(.\d\d):?(\d\d)?$/, (_, hours, minutes = '00') => `${hours}:${minutes}`);
    if (year) return Date.parse(`${year}-${month}-${day}T${hour}:${minute}${offset}`) + 1000 * Number(second);
    const [, count, unit] = /^\s*([\d.]+)\s*([a-z]*)\s*$/.exec(text.toLowerCase()) ?? [];
    return now - 1000 * Number(count) * (AGE_SECONDS.get(unit) ?? NaN);
}

/** @param {Question} question */
function rangeOf({ since, until }) {
    return { since: since === 'all' ? '' : inUtc(since), until: inUtc(until) };
}

/** Whether it does not end after it starts. @param {{since: string, until: string}} range */
function isReversed({ since, until }) {
    const now = Date.now();
    return instantOf(until, now) <= instantOf(since, now);
}

/** A source with the labels that it has no value of its own for. @param {string} source @param {string} labels */
function narrowed(source, labels) {
    const own = termsOf(source).map(termKey);
    const zoned = source.replace(/(?:[^,]|,,)+/g, (term) =>
        /^(since|until)$/i.test(termKey(term)) ? `${termKey(term)}=${inUtc(termValue(term))}` : term,
    );
    return [zoned, ...termsOf(labels).filter((term) => !own.includes(termKey(term)))].filter(Boolean).join(',');
}

/** The arguments of the view's route. @param {Question} question @returns {Record<string, string>} */
function argumentsOf(question) {
    const { view, labels, type, normalize, focus, group, top } = question;
    const [first, second] = sourcesOf(question).map((source) => narrowed(source, labels));
    const range = rangeOf(question);
    if (view === 'diff') return { a: first, b: second, type, normalize, focus, ...range };
    if (view === 'memory') return { select: first, top, ...range };
    return { select: first, type, group_by: group, ...range };
}
