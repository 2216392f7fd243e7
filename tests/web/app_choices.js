// How choices carry from view to view, on what fill_collector in tests/system/web.bash uploaded.
'use strict';
const assert = require('node:assert/strict');
const { pageTest, frameAt, tableRows, tooltip, press } = require('./browser');
const { at, terms, words, startProxy, shows, menu, follow, push } = require('./served');

pageTest('a host, a service, an experiment and ticks each lead to a diff', async (page, open) => {
    await open(at('type=wall'));
    await follow(page, 'web-A');
    await shows(page, 'host=web-A');
    await follow(page, 'Diff');
    await shows(page, 'Choose two things to compare');
    await menu(page, 'A, the baseline').selectOption('host=web-A');
    await shows(page, 'host=web-B against host=web-A');
    await menu(page, 'B').selectOption('host=db1');
    await shows(page, 'host=db1 against host=web-A');
    assert.equal(terms(page).get('labels'), null);
    await menu(page, 'B').selectOption('B');
    await shows(page, 'B against host=web-A');

    await follow(page, 'Overview');
    await follow(page, 'cache');
    await shows(page, 'service=cache');
    await follow(page, 'Diff');
    await shows(page, 'cache-B,service=cache against cache-A,service=cache');
    await menu(page, 'Service').selectOption('checkout');
    await shows(page, 'B,service=checkout against A,service=checkout');

    await follow(page, 'Overview');
    await menu(page, 'cache-B as A').check();
    await menu(page, 'A as B').check();
    await follow(page, 'Diff');
    await shows(page, 'A against cache-B');

    await open(at('view=profile&source=cache-A&type=wall'));
    await shows(page, 'cache-A');
    await follow(page, 'Diff');
    await shows(page, 'cache-B against cache-A');
});

pageTest('a label that narrows the answer is in sight, and notes name the menus', async (page, open) => {
    await open(at('view=profile&type=wall&labels=host=web-B'));
    await shows(page, 'host=web-B');
    for (const isOpen of [true, false]) {
        await push(page, 'Labels');
        assert.deepEqual([await menu(page, 'host').isVisible(), await menu(page, 'rack').isVisible()], [true, isOpen]);
    }
    await open(at('view=memory&top=1'));
    await page.getByText('processes are shown (see “Processes”)').waitFor();
    await open(at('view=diff&a=cache-A&b=cache-B&type=wall&normalize=request'));
    await page.getByText('with “Type: CPU”').waitFor();
}, { mayBeRefused: true });

pageTest('the time that is shown is the time that is asked for', async (page, open) => {
    const asked = page.waitForRequest(/v1\/view\/profile/);
    await open(at('view=profile&type=wall&since=2020-01-02T03:04&source=B,since=2020-01-03'));
    const query = new URL((await asked).url()).searchParams;
    assert.deepEqual([query.get('since'), query.get('select')], ['2020-01-02T03:04Z', 'B,since=2020-01-03Z']);
    assert.equal(await menu(page, 'From (UTC)').inputValue(), '2020-01-02T03:04');
    await (await frameAt(page, 0.5, 2)).click();
    const zoom = terms(page).getAll('zoom');
    assert.equal(zoom.length, 2);

    await menu(page, 'To (UTC)').fill('2019-01-01T00:00');
    assert.ok(await page.locator('canvas').isHidden());
    await push(page, 'Apply');
    await shows(page, 'The time range is reversed');
    await follow(page, 'Swap them');
    await shows(page, 'Nothing was captured in this time');
    await menu(page, 'Time').selectOption('1h');
    await page.locator('button:enabled', { hasText: 'Reset zoom' }).waitFor();
    assert.deepEqual(terms(page).getAll('zoom'), zoom);

    await menu(page, 'Time').selectOption({ label: 'From … to …' });
    await menu(page, 'From (UTC)').fill('2019-01-01T00:00');
    await follow(page, 'Overview');
    await shows(page, 'Experiments');
    assert.deepEqual([await menu(page, 'Time').inputValue(), await menu(page, 'From (UTC)').isVisible()], ['1h', false]);

    await open(at('view=profile&source=since=1h,until=2h'));
    await shows(page, 'The time range is reversed');
    await open(at('view=profile&since=20200102T1204%2B09'));
    await page.locator('canvas').waitFor();
    assert.equal(await menu(page, 'From (UTC)').inputValue(), '2020-01-02T03:04');
}, { timezoneId: 'Asia/Tokyo' });

pageTest('a collector that hangs is given up, and a slow one is not', async (page, open) => {
    const proxy = await startProxy();
    const { intercept } = proxy;
    await page.clock.install();
    await open(`${proxy.url}#view=memory`);
    await shows(page, 'Memory over time');
    const hold = (isHeld) => new Promise((resolve) => {
        proxy.intercept = (request, response, pass) => (isHeld(request.url) ? resolve(pass) : pass());
    });
    let held = hold((url) => url.includes('v1/view'));
    await press(page, 'r');
    const release = await held;
    await Promise.all([page.waitForEvent('requestfinished', (request) => request.url().endsWith('healthz')), page.clock.runFor(5000)]);
    await page.evaluate(() => fetch('v1/labels').then((response) => response.text())); // by now, the page has seen that
    await page.clock.fastForward(30000);
    release();
    await shows(page, 'Memory over time');

    held = hold(() => true);
    await press(page, 'r');
    await held;
    await page.clock.runFor(15000);
    assert.match(await words(page), /^The collector did not answer in time/);
    proxy.intercept = intercept;
    await push(page, 'Try again');
    await shows(page, 'Memory over time');
});

pageTest('on a phone, results are in sight, a tap reads a chart, and the URL holds the charts', async (page, open) => {
    await open(at('view=diff&a=A&b=B&type=wall'));
    await shows(page, 'B against A');
    assert.ok((await page.getByRole('heading', { name: 'Functions' }).boundingBox()).height < 30);
    const edges = await page.locator('main :is(th, td)').evaluateAll((cells) => cells.map((cell) => cell.getBoundingClientRect().right));
    assert.ok(edges.length > 11 && Math.max(...edges) <= 360);
    const verdict = await page.locator('.pm-verdict p').first().boundingBox();
    assert.ok(verdict.y + verdict.height < 640);
    await menu(page, 'Search').fill('/^MAIN$/i');
    assert.deepEqual((await tableRows(page)).map(([name]) => name), ['main']);

    await follow(page, 'Memory');
    const chart = page.locator('.pm-chart').first();
    await chart.locator('svg').tap();
    assert.match(await tooltip(page), /UTC \| [\d.]+ [KM]iB/);
    await page.locator('h1').tap();
    assert.equal(await tooltip(page), '');
    for (const name of ['resident', 'From zero']) await chart.getByRole('button', { name }).tap();
    const off = () => page.locator('.pm-chart [aria-pressed=false]').allTextContents();
    await page.reload();
    await shows(page, 'Memory over time');
    assert.deepEqual(await off(), ['From zero', 'resident']);
    await page.goBack();
    await chart.getByRole('button', { name: 'From zero', pressed: true }).waitFor();
    assert.deepEqual(await off(), ['resident']);
}, { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true });
