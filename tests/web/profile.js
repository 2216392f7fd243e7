'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { pageTest, writeFolded, draw, tooltip, frameAt, tableRows, press } = require('./browser');

writeFolded('small.folded', {
    'main;parse;walk;walk;copy': 30,
    'main;parse': 10,
    'main;render;walk': 20,
    'main;render;write': 40,
});

for (const format of ['html', 'svg']) {
    pageTest(`${format}: tooltips, zoom, keys, search and inversion`, async (page, open) => {
        await open(draw(`small.${format}`, 'pmprof-report', 'small.folded'));
        await press(page, 'ArrowUp', 'ArrowUp');
        assert.match(await tooltip(page), /^render \| 60.00% · 60 samples/);
        await press(page, 'Enter');
        assert.match((await frameAt(page, 0.2, 3)).text, /^walk \| 20.00%/);
        await press(page, 'Escape');
        const parse = await frameAt(page, 0.2, 2);
        assert.match(parse.text, /^parse \| 40.00%/);
        await parse.click();
        assert.match((await frameAt(page, 0.7, 5)).text, /^copy \| 30.00%/);
        await page.getByText('Reset zoom').click();
        assert.equal((await frameAt(page, 0.7, 5)).text, '');

        await press(page, '/', ...'WALK');
        assert.equal(await page.locator('output').textContent(), 'Matched 50.00%');
        await page.getByRole('searchbox').fill('/^(copy|write)$/');
        assert.equal(await page.locator('output').textContent(), 'Matched 70.00%');
        await page.getByRole('searchbox').fill('/(/');
        assert.equal(await page.locator('output').textContent(), 'Not a regular expression');
        await press(page, 'Escape', 'i');
        assert.match((await frameAt(page, 0.8, 1, { upward: false })).text, /^write \| 40.00%/);
    });
}

pageTest('the table sorts, and leads to callers and callees', async (page, open) => {
    await open(draw('inverted.html', 'pmprof-report', 'small.folded', '--inverted'));
    assert.match((await frameAt(page, 0.1, 1, { upward: false })).text, /^copy/);
    assert.deepEqual((await tableRows(page))[0], ['write', '40.00%', '40.00%']);
    await page.getByRole('button', { name: 'Total' }).click();
    assert.deepEqual((await tableRows(page))[0], ['main', '100.00%', '0.00%']);
    await page.getByRole('button', { name: 'Total' }).click();
    assert.equal((await tableRows(page))[0][0], 'copy');

    await page.getByRole('button', { name: 'walk' }).click();
    assert.match((await frameAt(page, 0.5, 0, { graph: 1 })).text, /^walk \| 50.00% · 50 samples/);
    assert.match((await frameAt(page, 0.5, 1, { graph: 1 })).text, /^parse \| 30.00%/);
    assert.match((await frameAt(page, 0.7, 1, { graph: 1 })).text, /^render \| 20.00%/);
    assert.match((await frameAt(page, 0.5, 2, { graph: 2, upward: false })).text, /^copy \| 30.00%/);
});

pageTest('the theme follows the reader, and a narrow window holds it all', async (page, open) => {
    await open('small.html');
    const paint = () => page.locator('canvas').evaluate((canvas) => canvas.toDataURL());
    const light = await paint();
    await page.emulateMedia({ colorScheme: 'dark' });
    await page.waitForFunction((old) => document.querySelector('canvas').toDataURL() !== old, light);
    await page.setViewportSize({ width: 360, height: 700 });
    await page.waitForFunction(() => document.querySelector('canvas').width < 360);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});

pageTest('markup in a name or a title stays text', async (page, open) => {
    const name = 'map<int, int>::operator()</script><img src=x onerror=alert(1)>]]><!--&@DATA@\x1b[31m';
    const file = '<i>]]>&@SCRIPT@\x1b.folded';
    writeFolded(file, { [`main;${name}`]: 10 });
    for (const format of ['html', 'svg']) {
        await open(draw(`odd.${format}`, 'pmprof-report', file));
        assert.ok((await frameAt(page, 0.5, 2)).text.startsWith(name.slice(0, -5)));
        assert.equal(await page.locator('h1').textContent(), file.replace('\x1b', '\\x1b'));
        assert.equal(await page.locator('img, i').count(), 0);
        assert.ok(!fs.readFileSync(`odd.${format}`).includes(0x1b));
    }
});

pageTest('a stack of 5,000 frames can be followed to its end', async (page, open) => {
    writeFolded('deep.folded', { [`${'again;'.repeat(4999)}bottom`]: 3 });
    for (const format of ['html', 'svg']) {
        await open(draw(`deep.${format}`, 'pmprof-report', 'deep.folded'));
        await press(page, 'End');
        assert.match(await tooltip(page), /^bottom \| 100.00%/);
        assert.match((await frameAt(page, 0.5, 0, { upward: false })).text, /^bottom/);
    }
});

pageTest('100,000 stacks are all there', async (page, open) => {
    const counts = {};
    for (let i = 0; i < 100000; i++)
        counts[[...String(i).padStart(5, '0')].map((digit, at) => `f${at}_${digit}`).join(';')] = 1;
    writeFolded('wide.folded', counts);
    await open(draw('wide.html', 'pmprof-report', 'wide.folded'));
    assert.equal((await frameAt(page, 0.95, 3)).text, 'Frames too thin to draw');
    for (let depth = 1; depth < 5; depth++) await (await frameAt(page, 0.95, depth)).click();
    assert.match((await frameAt(page, 0.95, 5)).text, /^f4_9 \| 0.0010% · 1 sample/);
    await page.getByRole('searchbox').fill('f4_9');
    assert.equal(await page.locator('output').textContent(), 'Matched 10.00%');
});

pageTest(
    'without scripts, the SVG is still a flame graph',
    async (page, open) => {
        await open('small.svg');
        const frame = (name) => page.locator(`g:has(> title:text-matches("^${name} ")) > rect`);
        const [main, render] = [await frame('main').boundingBox(), await frame('render').boundingBox()];
        assert.ok(Math.abs(render.width / main.width - 0.6) < 0.01);
        assert.ok(render.y < main.y);
    },
    { javaScriptEnabled: false },
);
