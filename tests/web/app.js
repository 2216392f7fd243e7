// The collector's page, on what fill_collector in tests/system/web.bash uploaded.
'use strict';
const assert = require('node:assert/strict');
const { gunzipSync } = require('node:zlib');
const { pageTest, draw, frameAt, tableRows, press } = require('./browser');
const { collector, at, terms, words, startProxy, shows, menu, follow, push, download, runShownCommand } = require('./served');

// What a file has of the profile itself, without the caption that only a download has.
function uncaptioned(name, content) {
    const text = String(content).replace(/( · | \\u00B7 )?(From \S+|All time) to [\d:T-]+Z/g, '');
    if (name.endsWith('.pb.gz')) return gunzipSync(content).toString('latin1').replace(/2.B\. From .*$/s, '');
    if (name.endsWith('.json')) return { ...JSON.parse(text), query: null };
    if (name.endsWith('.txt')) return text.replace(/^.*\. \.\n\n/, '');
    if (name.endsWith('.svg')) return text.match(/<title>.*?<\/title>/g);
    return text.replace(',"period":""', '').replaceAll('Memory over time: all', 'Memory over time');
}

// The page says just what the command's own HTML does.
async function assertSays(page, open, command, ...operands) {
    const [address, served] = [page.url(), await words(page)];
    await open(draw('saved.html', command, ...operands, '--server', collector));
    assert.equal(served, await words(page));
    await open(address);
}

pageTest('under a prefix, the lists lead to each view, with the figures of the commands', async (page, open) => {
    await open((await startProxy()).url);
    await shows(page, 'Experiments');
    const rows = await tableRows(page, '.pm-experiments');
    assert.deepEqual(rows.find(([id]) => id === 'B').slice(3, 6), ['40', '0', '1']);
    await page.getByRole('columnheader', { name: 'Cores' }).waitFor();
    const services = (await tableRows(page, '.pm-services')).map(([name]) => name);
    assert.deepEqual([services.length, services[0], services.includes('cache')], [3, 'checkout', true]);
    await follow(page, 'Compare A and B');
    await shows(page, 'B against A');
    assert.match((await tableRows(page)).find(([name]) => name === 'verify_signature')[1], /^0 [um]s$/);
    await menu(page, 'Normalize by').selectOption('capture');
    await menu(page, 'Type').selectOption('wall');
    await push(page, 'Swap A and B');
    await shows(page, 'A against B');
    await assertSays(page, open, 'pmprof-diff', 'B', 'A', '--normalize', 'capture', '--type', 'wall');

    await follow(page, 'Overview');
    await menu(page, 'cache-A as A').check();
    await menu(page, 'cache-B as B').check();
    await follow(page, 'Compare A and B');
    await menu(page, 'Type').selectOption('heap');
    await shows(page, 'cache-B against cache-A');
    await assertSays(page, open, 'pmprof-diff', 'cache-A', 'cache-B', '--type', 'heap');

    await follow(page, 'Overview');
    await follow(page, 'cache');
    await shows(page, 'service=cache');
    await assertSays(page, open, 'pmprof-report', 'service=cache', '--type', 'heap');
    await follow(page, 'Memory');
    await shows(page, 'Memory over time: service=cache');
    await assertSays(page, open, 'pmprof-report', 'service=cache', '--memory');
});

pageTest('the URL holds the question and the zoom, and the back button retraces them', async (page, open) => {
    await open(at());
    await shows(page, 'Experiments');
    await press(page, '2');
    await shows(page, 'all');
    await push(page, 'Labels');
    await menu(page, 'host').selectOption('web-B');
    await shows(page, 'host=web-B');
    await (await frameAt(page, 0.5, 4)).click();
    await press(page, 'c', '/');
    await page.keyboard.type('verify1');
    await press(page, 'Backspace');
    const zoom = terms(page).getAll('zoom');
    assert.deepEqual([zoom.length, zoom.at(-1), terms(page).get('function')], [4, 'main', 'main']);
    const before = await words(page);
    await page.reload();
    await shows(page, 'main');
    assert.equal(await words(page), before);
    assert.equal(await menu(page, 'Search').inputValue(), 'verify');
    assert.equal(await menu(page, 'host').inputValue(), 'web-B');

    await page.goBack();
    await page.locator('.pm-sandwich').waitFor({ state: 'hidden' });
    await page.goBack();
    await page.locator('button:disabled', { hasText: 'Reset zoom' }).waitFor();
    await page.goBack();
    await shows(page, 'all');
    assert.equal(await menu(page, 'host').inputValue(), '');
    await page.goBack();
    await shows(page, 'Experiments');
    await page.goForward();
    await shows(page, 'all');
});

pageTest('times are UTC, and a selector can be typed', async (page, open) => {
    await open(at('view=profile'));
    await shows(page, 'all');
    await push(page, 'Labels');
    await menu(page, 'rack').selectOption('west,1');
    await shows(page, 'rack=west,,1');
    await menu(page, 'rack').selectOption('');
    await shows(page, 'all');
    await menu(page, 'Experiment').selectOption({ label: 'Other…' });
    await page.keyboard.type('B,host=web-B\n');
    await shows(page, 'B,host=web-B');
    await menu(page, 'Time').selectOption({ label: 'From … to …' });
    await menu(page, 'To (UTC)').fill('2020-01-02T03:04');
    await menu(page, 'From (UTC)').fill('2020-01-01T00:00:30');
    await push(page, 'Apply');
    await shows(page, 'Nothing was captured in this time');
    assert.deepEqual([terms(page).get('since'), terms(page).get('until')], ['2020-01-01T00:00:30Z', '2020-01-02T03:04:00Z']);
    await page.reload();
    assert.equal(await menu(page, 'To (UTC)').inputValue(), '2020-01-02T03:04');
    await follow(page, 'Show all time');
    await shows(page, 'B,host=web-B');
}, { timezoneId: 'Asia/Tokyo' });

pageTest('each download names its sources and time, and has what the command that is shown gives', async (page, open) => {
    const counts = { 'view=profile&source=B&type=wall&group=thread': 8, 'view=diff&a=A&b=B&normalize=stable&inverted': 4, 'view=memory&top=50': 3 };
    for (const [question, count] of Object.entries(counts)) {
        await open(at(question));
        await page.reload(); // Chromium allows a page only ten downloads in a second
        await push(page, 'Download');
        const titles = await page.locator('.pm-formats button').allTextContents();
        assert.equal(titles.length, count);
        for (const title of titles) {
            const [name, content] = await download(page, title);
            assert.match(name, /^(wall_B|diff_B_against_A|memory_all)_\d{8}T\d{6}Z_to_\d{8}T\d{6}Z\./);
            const text = String(title === 'pprof' ? gunzipSync(content) : content);
            if (title === 'JSON') assert.match(JSON.stringify(JSON.parse(text).query), /^{"sources":\[("A",)?"(B|all)"],"since":"20.*Z","until":"20.*Z"}$/);
            else if (!['Folded stacks', 'pt-pmp'].includes(title)) assert.match(text, /From 20\S+Z to 20\S+Z/, name);
            assert.deepEqual(uncaptioned(name, content), uncaptioned(name, await runShownCommand(page, name)), name);
        }
        await press(page, 'Escape');
        assert.ok(await page.locator('.pm-panel').isHidden());
    }
});

pageTest('hostile names stay text, in the page and in its command', async (page, open) => {
    await open(at());
    const spelled = process.env.hostile.replace('\u202e\x1b', '\\u202e\\u001b');
    for (const list of ['.pm-experiments', '.pm-services']) {
        await follow(page, 'Overview');
        await page.locator(list).getByRole('link', { name: spelled, exact: true }).click();
        if (list === '.pm-experiments') {
            await shows(page, 'No thread was on a CPU');
            await follow(page, 'Show wall-clock time');
        }
        await page.locator('canvas').waitFor();
        assert.match(await page.locator('h1').textContent(), /^\w+=-<img src=x onerror=alert\(1\)>'"\$\(id\)&a=b#%\+\\/);
        await push(page, 'Download');
        const [name, content] = await download(page, 'speedscope');
        assert.match(name, /^wall_[\w.-]+$/);
        assert.deepEqual(uncaptioned(name, content), uncaptioned(name, await runShownCommand(page, name)));
        assert.equal(await page.locator('img').count(), 1);
        assert.doesNotMatch(await page.locator('body').textContent(), /\p{Cf}/u);
    }
});

pageTest('an old answer is gone at once, and a late one is dropped', async (page, open) => {
    const proxy = await startProxy();
    await open(`${proxy.url}#view=profile`);
    await shows(page, 'all');
    const held = new Promise((resolve) => {
        proxy.intercept = (request, response, pass) => (request.url.includes('select=A') ? resolve(pass) : pass());
    });
    await menu(page, 'Experiment').selectOption('A');
    const release = await held;
    assert.match(await words(page), /^Asking the collector/);
    assert.ok(await page.getByRole('button', { name: 'Download' }).isDisabled());
    await Promise.all([page.waitForEvent('requestfailed'), menu(page, 'Experiment').selectOption('B')]);
    await shows(page, 'B');
    await new Promise((resolve) => release().on('response', resolve));
    await page.evaluate(() => fetch('v1/labels'));
    assert.equal(await page.locator('h1').textContent(), 'B');
});

pageTest('what is empty or fails says what to do, and doing it helps', async (page, open) => {
    const proxy = await startProxy();
    await open(`${proxy.url}#view=diff&a=A&b=cache-B&labels=service=checkout`);
    await shows(page, 'No samples');
    assert.match(await words(page), /Side B, “cache-B,service=checkout”, has no samples/);
    await open(`${proxy.url}#view=profile&source=A&type=heap`);
    await shows(page, 'No heap dumps');
    await follow(page, 'Show CPU time');
    await shows(page, 'A');
    const { intercept } = proxy;
    const failures = {
        'The collector did not answer': (request) => request.socket.destroy(),
        'The collector refuses this page': (request, response) => response.writeHead(403).end(),
        'The collector failed to answer': (request, response) => response.writeHead(502).end('<h1>Bad gateway</h1>'),
    };
    for (const [heading, failure] of Object.entries(failures)) {
        proxy.intercept = failure;
        await push(page, 'Download');
        await push(page, 'Text');
        await page.getByText('No file: the').waitFor();
        await press(page, 'r');
        await shows(page, heading);
        proxy.intercept = intercept;
        await push(page, 'Try again');
        await shows(page, 'A');
    }
    proxy.intercept = (request, response) => {
        proxy.intercept = intercept;
        response.writeHead(429, { 'Retry-After': '0.1' }).end();
    };
    await menu(page, 'Experiment').selectOption('B');
    await shows(page, 'B');
    await open(`${proxy.url}#view=memory&source=x=`);
    await shows(page, 'The collector cannot answer that');
    assert.match(await words(page), /'x=' is not a selector/);
    await follow(page, 'Start over');
    await shows(page, 'Experiments');
}, { mayBeRefused: true });

pageTest('no view is wider than a narrow window, and all follow a dark theme', async (page, open) => {
    for (const view of ['overview', 'profile', 'diff', 'memory']) {
        await open(at(`view=${view}&since=2h&labels=service=checkout,host=web-A&a=A&b=A`));
        await page.locator(`main[aria-busy=false] ${view === 'overview' ? 'table' : '.pm-picture > header'}`).first().waitFor();
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340, view);
    }
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), 'rgb(16, 19, 24)');
}, { viewport: { width: 340, height: 700 }, colorScheme: 'dark' });
