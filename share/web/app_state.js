// The page's question: how it is kept in the URL's fragment, and put to the collector.
/* exported VIEWS, USUAL_SINCE, readAddress, addressOf, linkTo, plainText, sourceOf, canSelect */
/* exported labelsOf, withLabel, rangeOf, argumentsOf, usualSides */
'use strict';

const VIEWS = new Map([
    ['overview', 'Overview'],
    ['profile', 'Flame graph'],
    ['diff', 'Diff'],
    ['memory', 'Memory'],
]);
const USUAL_SINCE = '24h';
const QUESTION_KEYS = /** @type {const} */ ([
    'view', 'source', 'a', 'b', 'labels', 'type', 'normalize', 'group', 'top', 'since', 'until',
]);

/** @returns {{question: Question, view: PictureView}} */
function readAddress() {
    const terms = new URLSearchParams(location.hash.slice(1));
    const text = (/** @type {string} */ key) => terms.get(key) ?? '';
    const question = /** @type {Question} */ ({});
    for (const key of QUESTION_KEYS) question[key] = text(key);
    if (!VIEWS.has(question.view)) question.view = 'overview';
    const [search, chosen] = [text('search'), text('function')];
    return { question, view: { search, chosen, inverted: terms.has('inverted'), zoom: terms.getAll('zoom') } };
}

/** @param {Question} question @param {Partial<PictureView>} view */
function addressOf(question, { search, inverted, chosen, zoom = [] } = {}) {
    const terms = [
        ...QUESTION_KEYS.map((key) => [key, question[key]]),
        ['inverted', inverted ? '1' : ''],
        ['search', search ?? ''],
        ['function', chosen ?? ''],
        ...zoom.map((name) => ['zoom', name]),
    ];
    const text = new URLSearchParams(terms.filter(([, value]) => value)).toString();
    return `#${text.replace(/%(2C|3A|3D)/g, decodeURIComponent)}`;
}

/** @param {Question} question @param {Partial<Question>} change */
function linkTo(question, change) {
    return addressOf({ ...question, ...change });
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

/** Two commas stand for one. @param {Question} question @returns {Map<string, string>} */
function labelsOf({ labels }) {
    const terms = [...labels.matchAll(/(?:[^,]|,,)+/g)].map(([term]) => term.replaceAll(',,', ',').split('='));
    return new Map(terms.map(([key, ...value]) => [key, value.join('=')]));
}

/** @param {Question} question @param {string} key @param {string} value empty for any */
function withLabel(question, key, value) {
    const labels = [...labelsOf(question).set(key, value)].filter(([, text]) => text);
    return { labels: labels.map((term) => term.join('=').replaceAll(',', ',,')).join(',') };
}

/** @param {Question} question */
function rangeOf({ since, until }) {
    return { since: since === 'all' ? '' : since, until };
}

/** The arguments of the view's route. @param {Question} question @returns {Record<string, string>} */
function argumentsOf(question) {
    const { view, source, a, b, labels, type, normalize, group, top } = question;
    const narrowed = (/** @type {string} */ text) => [text, labels].filter(Boolean).join(',');
    const range = rangeOf(question);
    if (view === 'diff') return { a: narrowed(a), b: narrowed(b), type, normalize, ...range };
    if (view === 'memory') return { select: narrowed(source), top, ...range };
    return { select: narrowed(source), type, group_by: group, ...range };
}

/**
 * The sides as chosen, or else the experiments that ran last. Of those, A is the one whose name
 * says that it is the baseline, or else comes first.
 * @param {Question} question @param {Catalog} catalog
 */
function usualSides({ a, b }, { experiments }) {
    const isBaseline = (/** @type {string} */ id) => Number(/control|base|before|old/i.test(id));
    const spare = [...experiments]
        .sort((one, other) => other.last_us - one.last_us)
        .map(({ id }) => sourceOf(id))
        .filter((source) => source !== a && source !== b)
        .slice(0, Number(!a) + Number(!b))
        .sort((one, other) => isBaseline(other) - isBaseline(one) || one.localeCompare(other, 'en', { numeric: true }));
    return { a: a || (spare.shift() ?? ''), b: b || (spare.shift() ?? '') };
}
