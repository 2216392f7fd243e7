// The pictures of heap profiles that tests/system/memory.bats made.
'use strict';
const assert = require('node:assert/strict');
const { pageTest, frameAt, tableRows } = require('./browser');

pageTest('a heap and its diff are in bytes and objects', async (page, open) => {
    await open('heap.html');
    assert.match((await frameAt(page, 0.5, 2)).text, /^cache \| 3.0 MiB · 25 objects \| 98.97%/);
    assert.deepEqual((await tableRows(page))[0], ['cache', '3.0 MiB', '3.0 MiB']);
    await open('diff.html');
    const { text, hue } = await frameAt(page, 0.5, 2);
    assert.match(text, /^cache \| 1.0 MiB · 5 objects \| 9.0 MiB · 90 objects \| \+8.0 MiB \|/);
    assert.equal(hue, 'orange');
});
