// The page of a collector that has nothing yet.
'use strict';
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { pageTest, tableRows } = require('./browser');
const { at, shows } = require('./served');

pageTest('its command brings data, which shows by itself while the daemon still runs', async (page, open) => {
    await open(at());
    await shows(page, 'No profiles yet');
    const [command, ...options] = (await page.locator('pre').textContent()).replace('PID', process.env.pid).split(' ');
    const daemon = spawn(command, [...options, '--db', 'trial.db'], { stdio: 'ignore' });
    const exit = once(daemon, 'exit');
    try {
        await shows(page, 'Experiments');
        assert.equal((await tableRows(page, '.pm-experiments'))[0][0], 'A');
        assert.equal(daemon.exitCode, null);
    } finally {
        daemon.kill();
    }
    assert.deepEqual(await exit, [0, null]);
});
