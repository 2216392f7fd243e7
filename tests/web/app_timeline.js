// The page of a collector that has tests/system/history.jq.
'use strict';
const assert = require('node:assert/strict');
const { pageTest, tableRows } = require('./browser');
const { at, terms, shows, menu, follow, push } = require('./served');

const legend = (page) => page.locator('.pm-timeline li').allTextContents();

async function drag(page, from, to) {
    await page.locator('.pm-timeline svg').scrollIntoViewIfNeeded();
    const { x, y, width } = await page.locator('.pm-timeline svg').boundingBox();
    await page.mouse.move(x + from * width, y + 50);
    await page.mouse.down();
    await page.mouse.move(x + to * width, y + 50, { steps: 3 });
    await page.mouse.up();
}

pageTest('the overview ranks services by cores', async (page, open) => {
    await open(at('since=all'));
    await page.getByRole('columnheader', { name: 'Cores' }).waitFor();
    const rows = await tableRows(page, '.pm-services');
    assert.deepEqual(rows.map(([name, cores]) => [name, Number(cores).toFixed(2)]), [['cart', '2.10'], ['search', '1.00']]);
});

pageTest('the chart is by experiment, by service or of a function', async (page, open) => {
    await open(at('view=profile&since=all&function=price'));
    await page.locator('.pm-timeline svg').waitFor();
    assert.deepEqual((await legend(page)).map((text) => text.replace(/\d\.\d\d cores on average/, '')), ['v1', '[no experiment]', 'v2']);
    await menu(page, 'CPU over time, by').selectOption('service');
    await page.locator('.pm-timeline li', { hasText: 'search1.00 cores' }).waitFor();
    await menu(page, 'CPU over time, by').selectOption('function');
    await page.locator('.pm-timeline li', { hasText: /^price0\.5\d cores/ }).waitFor();
    await push(page, 'Close');
    await page.locator('.pm-timeline li', { hasText: 'v2' }).waitFor();
    await follow(page, 'Memory');
    await page.locator('.pm-timeline').waitFor({ state: 'hidden' });
});

pageTest('one range narrows the time, and two make a diff', async (page, open) => {
    await open(at('view=profile&since=all&labels=service=cart'));
    await drag(page, 0.2, 0.4);
    await drag(page, 0.95, 0.85);
    await follow(page, 'Compare A and B');
    await page.getByText(/price.* accounts for/).waitFor();
    await page.getByText('Drag to select other ranges.').waitFor();
    assert.equal(await page.locator('.pm-range').count(), 2);
    await page.goBack();
    await shows(page, 'service=cart');
    await drag(page, 0.85, 0.95);
    await follow(page, 'Show this range');
    await page.locator('.pm-timeline li', { hasText: /^v22\.\d\d cores/ }).waitFor();
    const hours = (Date.parse(terms(page).get('until')) - Date.parse(terms(page).get('since'))) / 3600e3;
    assert.ok(hours > 14 && hours < 17, `${hours} hours`);
});

pageTest('a diff of one function leads to that of all', async (page, open) => {
    await open(at('view=diff&since=all&a=v1&b=v2&focus=render'));
    await page.getByText('Only stacks within render are compared').waitFor();
    await push(page, 'All functions');
    await page.getByText(/price.* accounts for/).waitFor();
});
