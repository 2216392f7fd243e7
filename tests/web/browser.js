// Opens pictures in headless Chromium. A test fails if its page logs an error, or asks for anything
// but the file, or what is under the URL, that it was opened with.
'use strict';
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { after, test } = require('node:test');
const { pathToFileURL } = require('node:url');
const { launch } = require('./launch');

const ROW = 20;
let launched;
after(async () => (await launched)?.close());

// `body` gets a page, and a function that opens a file or a URL in it.
function pageTest(title, body, { mayBeRefused = false, ...options } = {}) {
    test(title, async () => {
        const browser = await (launched ??= launch());
        const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, ...options });
        page.setDefaultTimeout(2000 * (process.env.TEST_PATIENCE ?? 60));
        const problems = [];
        const opened = [];
        page.on('pageerror', (error) => problems.push(error.message));
        page.on('console', (message) => {
            if (!(mayBeRefused && message.text().startsWith('Failed to load resource'))) problems.push(message.text());
        });
        page.on('request', (request) => opened.some((url) => request.url().startsWith(url)) || problems.push(request.url()));
        await body(page, async (place) => {
            const url = place.startsWith('http:') ? place : pathToFileURL(place).href;
            opened.push(url.split('#')[0]);
            await page.goto(url);
        });
        await page.close();
        assert.deepEqual(problems, []);
    });
}

function writeFolded(file, counts) {
    fs.writeFileSync(file, Object.entries(counts).map((entry) => `${entry.join(' ')}\n`).join(''));
}

// Runs a command that writes `file`, and returns that name.
function draw(file, command, ...operands) {
    execFileSync(command, [...operands, '-o', file], { stdio: 'pipe' });
    return file;
}

// The lines of the tooltip.
async function tooltip(page) {
    const lines = await page.locator('.pm-tooltip:not([hidden]) :is(p, dd)').allTextContents();
    return lines.join(' | ');
}

// Points at the frame that is `share` of the way across and `depth` rows from the root.
async function frameAt(page, share, depth, { graph = 0, upward = true } = {}) {
    const canvas = page.locator('canvas').nth(graph);
    const { width, height } = await canvas.boundingBox();
    const x = Math.round(share * width);
    const y = upward ? height - depth * ROW - 4 : depth * ROW + 3;
    await canvas.hover({ position: { x, y } });
    const [red, , blue] = await canvas.evaluate(
        (element, at) => {
            const pen = new OffscreenCanvas(1, 1).getContext('2d');
            pen.drawImage(element, ...at, 1, 1, 0, 0, 1, 1);
            return [...pen.getImageData(0, 0, 1, 1).data];
        },
        [x, y],
    );
    const hue = red - blue > 30 ? 'orange' : blue - red > 30 ? 'blue' : 'grey';
    return { text: await tooltip(page), hue, click: () => canvas.click({ position: { x, y } }) };
}

function tableRows(page, section = '.pm-functions') {
    return page
        .locator(`${section} tbody tr`)
        .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

async function press(page, ...keys) {
    for (const key of keys) await page.keyboard.press(key);
}

module.exports = { pageTest, writeFolded, draw, tooltip, frameAt, tableRows, press };
