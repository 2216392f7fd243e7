// page.js FILE: prints the median milliseconds from each action on a page to its next frame.
/* global requestAnimationFrame */
'use strict';
const { pathToFileURL } = require('node:url');
const { launch } = require('../web/launch');

const ROUNDS = 5;

function actionsOn(page, file) {
    const press = (key) => () => page.keyboard.press(key);
    const click = (selector) => () => page.dispatchEvent(selector, 'click');
    return {
        open: () => page.goto(pathToFileURL(file).href),
        'move to a frame': press('End'),
        zoom: press('Enter'),
        'reset the zoom': press('Escape'),
        invert: press('i'),
        'sort the table': click('.pm-functions th:nth-child(2) button'),
        'callers and callees of the widest function': click('.pm-functions td button'),
        search: () => page.fill('input', '12'),
    };
}

async function main(file) {
    const browser = await launch();
    const times = {};
    for (let round = 0; round < ROUNDS; round++) {
        const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
        for (const [name, act] of Object.entries(actionsOn(page, file))) {
            const start = performance.now();
            await act();
            await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
            (times[name] ??= []).push(performance.now() - start);
        }
        await page.close();
    }
    await browser.close();
    for (const [name, list] of Object.entries(times))
        console.log(Math.round(list.sort((a, b) => a - b)[ROUNDS >> 1]), name);
}

main(process.argv[2]);
