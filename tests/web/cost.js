// The pictures of a cost for each request that tests/system/pictures.bats made.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { pageTest, frameAt } = require('./browser');

pageTest('the graph, the table and the static SVG have the figures of the verdict', async (page, open) => {
    await open('cost.html');
    const [, a, b, unit] = /CPU a request.* \(([\d.]+) to ([\d.]+) (\w?s);/.exec(await page.locator('.pm-cost').textContent());
    assert.match(await page.locator('header').textContent(), /Values are CPU time for a request/);
    assert.match((await frameAt(page, 0.5, 0)).text, RegExp(`^all \\| ${a} ${unit} .* \\| ${b} ${unit} .* ${unit} a request \\|`));
    assert.ok(await page.locator('.pm-functions .pm-scroll').evaluate((box) => box.scrollWidth === box.clientWidth));
    const still = RegExp(`<title>all \\(A ([\\d.]+) ${unit}, B ([\\d.]+) ${unit}, `).exec(fs.readFileSync('cost.svg', 'utf8'));
    [a, b].forEach((value, side) => assert.ok(Math.abs(still[side + 1] / value - 1) < 0.05, still[0]));
});
