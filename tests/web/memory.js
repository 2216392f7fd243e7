// The pages of memory over time that tests/system/memory.bats made.
'use strict';
const assert = require('node:assert/strict');
const { pageTest, press, tooltip } = require('./browser');

pageTest('charts flag growth, give figures, and hide a series', async (page, open) => {
    await open('memory.html');
    assert.equal(await page.locator('.pm-chart').count(), 20);
    const chart = page.locator('.pm-chart').first();
    assert.match(await chart.locator('h2').textContent(), /^<b>\\\w+ \(1\) on web1$/);
    assert.equal(await chart.locator('.pm-up').textContent(), '▲ grows steadily, 11.7 KiB an hour');
    await chart.locator('svg').hover({ position: { x: 10, y: 50 } });
    assert.equal(await tooltip(page), '2026-01-01 00:00:00.000 UTC | 95.4 MiB | 190.7 MiB');
    const highest = () => chart.locator('.pm-size').last().textContent();
    assert.equal(await highest(), '1000 MiB');
    await chart.getByRole('button', { name: 'resident' }).click();
    assert.equal(await highest(), '150 MiB');
    await chart.locator('svg').focus();
    await press(page, 'End');
    assert.match(await tooltip(page), /^2026-01-21 19:55:00.000 UTC \| [\d.]+ MiB$/);
    await open('lone.html');
    assert.equal(await page.locator('.pm-dots').count(), 1);
});

pageTest('a page can draw stacked series from plain JSON', async (page, open) => {
    await open('lone.html');
    const series = [
        { name: 'a', remark: '', flagged: false, times: [1e6, 2e6], values: [100, 200] },
        { name: 'b', remark: '', flagged: false, times: [2e6], values: [300] },
    ];
    const data = { title: '', summary: [], notes: [], charts: [{ title: '', subtitle: '', stacked: true, series }] };
    await page.evaluate((charts) => void globalThis.renderCharts(document.body, charts), data);
    await page.locator('svg').focus();
    await press(page, 'End');
    assert.equal(await tooltip(page), '1970-01-01 00:00:02.000 UTC | 300 B | 200 B | 500 B');
    assert.equal(await page.locator('.pm-size').last().textContent(), '500 B');
});
