// The page of a heap trace: live bytes over time, the sites by class, a flame graph and histograms.
/* global make, renderCharts, renderPicture */
/* exported renderTrace */
'use strict';

/** @param {SiteTableData} table */
function makeSiteTable({ title, rows }) {
    const sites = rows.map(([name, figures, stack]) =>
        make('details', {}, make('summary', {}, name, make('span', {}, figures)), make('pre', {}, stack)),
    );
    return make('section', { class: 'pm-card pm-sites' }, make('h2', {}, title), ...sites);
}

/** @param {HistogramData} histogram */
function makeHistogram({ title, bars }) {
    const cells = bars.flatMap(([label, calls, bytes, share]) => {
        const bar = make('div');
        bar.style.width = share > 0 ? `max(1px, ${100 * share}%)` : '0';
        return [...[label, calls, bytes].map((text) => make('span', {}, text)), bar];
    });
    const heading = ['', 'calls', 'bytes', ''].map((text) => make('span', { class: 'pm-quiet' }, text));
    const grid = make('div', { class: 'pm-histogram' }, ...heading, ...cells);
    return make('section', { class: 'pm-card' }, make('h2', {}, title), grid);
}

/** @param {Element} element @param {TraceData} data */
function renderTrace(element, data) {
    const [levels, picture] = [make('div'), make('div')];
    const histograms = make('div', { class: 'pm-histograms' }, ...data.histograms.map(makeHistogram));
    const sites = make('div', {}, make('div', { class: 'pm-picture' }, ...data.tables.map(makeSiteTable), histograms));
    element.replaceChildren(make('div', { class: 'pm-picture pm-trace' }, levels, sites, picture));
    renderCharts(levels, data.levels);
    renderPicture(picture, data.picture);
}
