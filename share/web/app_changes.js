// What the overview adds once the collector has answered: lasting changes, and each service's cores.
/* global make, callCollector, rangeOf, linkTo, plainText, timeText */
/* exported makeChanges, fetchServiceCores */
'use strict';

const MOST_CHANGES = 20;

/** @param {Question} question @param {LastingChange} change */
function makeChange(question, { service, name, time_us, delta, text, before, after, needs_focus }) {
    const since = /since=([^,]*),until=[^,]*$/.exec(before)?.[1] ?? 'all';
    const href = linkTo(question, { view: 'diff', a: before, b: after, labels: '', type: '', normalize: '', focus: needs_focus ? name : '', since, until: '' });
    return make(
        'li',
        {},
        make('span', { class: 'pm-quiet' }, `${timeText(time_us).slice(0, 19)} UTC · ${plainText(service)}`),
        make('p', {}, make('span', { class: delta > 0 ? 'pm-up' : 'pm-down' }, delta > 0 ? '▲ ' : '▼ '), make('a', { href }, plainText(name)), ` ${plainText(text)}`),
    );
}

/** A card that fills itself. @param {Question} question @param {AbortSignal} signal */
function makeChanges(question, signal) {
    const card = make('section', { class: 'pm-card pm-lasting', hidden: '' }, make('h2', {}, 'Changes'));
    const say = (/** @type {string} */ text) => card.append(make('p', { class: 'pm-small' }, text));
    (async () => {
        try {
            /** @type {ChangesAnswer} */
            const { searching, searched_us, changes } = await (await callCollector('v1/changes', {}, signal)).json();
            card.hidden = !searching;
            if (changes.length > 0) card.append(make('ul', {}, ...changes.slice(0, MOST_CHANGES).map((change) => makeChange(question, change))));
            if (changes.length > MOST_CHANGES) say(`pmprof-report --changes lists the other ${changes.length - MOST_CHANGES}.`);
            if (!searched_us) say('The collector is still looking for lasting changes.');
            else if (changes.length === 0) say('No lasting change stands out in the last two weeks.');
            else say('Of the last two weeks. Choose a function for its diff.');
        } catch (error) {
            card.hidden = signal.aborted;
            say(`The collector gave no list: ${plainText(String(error))}`);
        }
    })();
    return card;
}

/** The largest first. @param {Question} question @param {AbortSignal} signal @returns {Promise<Map<string, number | null>>} */
async function fetchServiceCores(question, signal) {
    /** @type {{series: {name: string, cores: number | null}[]}} */
    const { series } = await (await callCollector('v1/timeline', { group_by: 'service', ...rangeOf(question) }, signal)).json();
    return new Map(series.map(({ name, cores }) => [name, cores]));
}
