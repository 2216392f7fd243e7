// A page of tests/targets/lines.c that was written with --source-dir.
'use strict';
const assert = require('node:assert/strict');
const { pageTest, tableRows } = require('./browser');

pageTest("a function's view has its lines, beside the source", async (page, open) => {
    await open('lines.html');
    await page.locator('.pm-functions').getByText('handle_request', { exact: true }).click();
    const [, total] = (await tableRows(page, '.pm-lines')).find((row) => row[3].includes('spin(300000); /* the hot line */'));
    assert.ok(parseFloat(total) > 50, total);
});
