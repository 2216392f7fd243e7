// The pictures that tests/system/pictures.bats made of a real process.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { pageTest, frameAt, tableRows, press, tooltip } = require('./browser');

pageTest('a diff in threads, with its warnings, notes and memory', async (page, open) => {
    await open('threads.html');
    assert.match((await frameAt(page, 0.5, 0)).text, /^all \| 4.00 threads.* 4.00 threads.* 0.00 threads/);
    const { verdict, warnings, notes } = JSON.parse(fs.readFileSync('threads.json'));
    const text = await page.locator('.pm-picture').textContent();
    assert.ok(warnings.length > 0);
    for (const sentence of [...verdict.split('\n'), ...warnings, ...notes]) assert.ok(text.includes(sentence), sentence);
    assert.doesNotMatch(text, /NaN|null|undefined/);
    await open('memory.html');
    assert.match((await tableRows(page, '.pm-heap'))[0].join(), /^resident,[\d.]+ [KMG]iB,/);
});

pageTest('a group stays at the root of an inverted graph', async (page, open) => {
    await open('grouped.html');
    await press(page, 'i', 'ArrowDown', 'ArrowDown');
    assert.match(await tooltip(page), /^pause \|/);
});

pageTest('an empty profile gives a message', async (page, open) => {
    for (const file of ['empty.html', 'empty.svg']) {
        await open(file);
        assert.match(await page.locator('.pm-card').textContent(), /nothing to draw/);
    }
});
