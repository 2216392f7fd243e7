// The page of a collector whose service was restarted, at $restart, with a slower function.
'use strict';
const assert = require('node:assert/strict');
const { pageTest } = require('./browser');
const { collector, follow, terms } = require('./served');

pageTest('the overview has the function and the time, one click from the diff', async (page, open) => {
    await open(`${collector}/`);
    const change = await page.locator('.pm-lasting li', { hasText: 'verify_signature' }).innerText();
    const [, day, time] = /^(\S+) (\S+) UTC · checkout\s+▲ verify_signature grew by .* a request/.exec(change);
    assert.ok(Math.abs(Date.parse(`${day}T${time}Z`) / 1000 - process.env.restart) <= 3, change);
    await follow(page, 'verify_signature');
    await page.getByText(/verify_signature.* (accounts for|grew by)/).waitFor();
    assert.equal(terms(page).get('view'), 'diff');
    await page.locator('.pm-range').nth(1).waitFor();
});
