// The page of a collector that has a read token, on the store of a daemon that is yet to start.
'use strict';
const assert = require('node:assert/strict');
const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { pageTest, tableRows } = require('./browser');
const { collector, shows, menu, follow, push, download } = require('./served');

const token = fs.readFileSync('read.token', 'utf8').trim();

async function refreshUntil(page, condition) {
    const deadline = Date.now() + 60000;
    while (!(await condition())) {
        assert.ok(Date.now() < deadline, `gave up waiting for ${condition}`);
        await push(page, 'Refresh');
        await page.locator('main[aria-busy=false]').waitFor();
    }
}

pageTest('the page asks for the token, and follows a running daemon', async (page, open) => {
    const urls = [];
    page.on('request', (request) => urls.push(request.url()));
    await open(`${collector}/`);
    await shows(page, 'This collector needs a token');
    await page.keyboard.type(`${fs.readFileSync('upload.token', 'utf8').trim()}\n`);
    await page.getByText('Refused: that token is for uploading').waitFor();
    await page.keyboard.type(` ${token} \n`);
    await shows(page, 'No profiles yet');

    const options = '--interval 20ms --engine native --max-overhead 100 --experiment live --db own.db';
    const daemon = spawn('pmprof-daemon', ['--pid', process.env.pid, ...options.split(' ')], { stdio: 'ignore' });
    try {
        await refreshUntil(page, () => page.getByRole('link', { name: 'live' }).count());
        await follow(page, 'live');
        await menu(page, 'Type').selectOption('wall');
        await shows(page, 'live');
        const basis = () => page.locator('main header p').textContent();
        const first = await basis();
        await refreshUntil(page, async () => (await basis()) !== first);
    } finally {
        daemon.kill();
    }
    assert.deepEqual(await once(daemon, 'exit'), [0, null]);

    await page.reload();
    await push(page, 'Download');
    assert.match(String((await download(page, 'Folded stacks'))[1]), /;main;.* \d+\n/);
    await follow(page, 'Diff');
    await shows(page, 'Choose two things to compare');

    const ids = Array.from({ length: 30 }, (_, i) => `trial-${i}`).join(',');
    const capture = ['--pid', process.env.pid, '--engine', 'native', '--experiment', ids, '--db', 'own.db'];
    execFileSync('pmprof-once', capture, { stdio: 'pipe' });
    await follow(page, 'Overview');
    await push(page, 'Show more');
    assert.equal((await tableRows(page, '.pm-experiments')).length, 31);
    await menu(page, 'Search Experiments').fill('AL-2');
    assert.equal((await tableRows(page, '.pm-experiments')).length, 11);

    assert.ok(![...urls, page.url(), await page.content()].some((text) => text.includes(token)));
    await push(page, 'Forget token');
    await shows(page, 'This collector needs a token');
}, { mayBeRefused: true });
