// Draws the data that a saved page or SVG holds.
/* global make, renderPicture, renderCharts, renderTrace */
'use strict';

/** Gives the still picture's place, and the whole window, to HTML. @param {Element} still */
function replaceStill(still) {
    const svg = document.documentElement;
    const frame = document.createElementNS('http://www.w3.org/2000/svg', 'foreignObject');
    svg.removeAttribute('viewBox');
    for (const element of [svg, frame])
        for (const size of ['width', 'height']) element.setAttribute(size, '100%');
    still.replaceWith(frame);
    return frame.appendChild(make('div', { class: 'pm-page pm-viewport' }));
}

addEventListener('DOMContentLoaded', () => {
    const data = JSON.parse(document.getElementById('pm-data')?.textContent ?? '');
    const still = document.getElementById('pm-still');
    if (data.histograms) renderTrace(document.body, data);
    else if (data.charts) renderCharts(document.body, data);
    else renderPicture(still ? replaceStill(still) : document.body, data).focus();
});
