'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { pageTest, writeFolded, draw, frameAt, tableRows, press } = require('./browser');

// Of 10,000 samples a side. `spread` gains by 3 samples in each of a hundred children.
const a = { 'main;gone': 2000, 'main;rare': 1, 'main;steady;inner': 6999 };
const b = { 'main;added': 1700, 'main;rare': 4, 'main;steady;inner': 6996 };
for (let i = 0; i < 100; i++) [a[`main;spread;part${i}`], b[`main;spread;part${i}`]] = [10, 13];
writeFolded('a.folded', a);
writeFolded('b.folded', b);

async function expectFrame(found, hue, text) {
    const frame = await found;
    assert.match(frame.text, text);
    assert.equal(frame.hue, hue, frame.text);
}

for (const [format, colorScheme] of [['html', 'light'], ['svg', 'dark']]) {
    pageTest(
        `${format}: paths of either side show, and only significant ones are coloured`,
        async (page, open) => {
            await open(draw(`diff.${format}`, 'pmprof-diff', 'a.folded', 'b.folded'));
            assert.match(await page.locator('.pm-verdict').textContent(), /gone shrank by 20.0 points/);
            await expectFrame(frameAt(page, 0.04, 2), 'orange', /^added \| 0.00%.* 17.00%.* \+17.00 points \| \+16.* to \+17.*grew; only in B$/);
            await expectFrame(frameAt(page, 0.13, 2), 'blue', /^gone.*shrank; only in A$/);
            await expectFrame(frameAt(page, 0.25, 2), 'orange', /^spread/);
            await expectFrame(frameAt(page, 0.6, 3), 'grey', /^inner.* to .*noise$/);
            await (await frameAt(page, 0.25, 2)).click();
            await expectFrame(frameAt(page, 0.505, 3), 'grey', /^part.*noise$/);
            await press(page, 'Escape', 'i');
            await expectFrame(frameAt(page, 0.04, 2, { upward: false }), 'orange', /^main.*only in B$/);
            await page.locator('.pm-verdict').getByText('gone').click();
            assert.equal(await page.locator('output').textContent(), 'Matched 20.00% in A, 0.00% in B');
        },
        { colorScheme },
    );
}

pageTest('the table is the diff\'s, and a function\'s callers are not coloured', async (page, open) => {
    await open('diff.html');
    const { functions } = JSON.parse(fs.readFileSync(draw('diff.json', 'pmprof-diff', 'a.folded', 'b.folded')));
    const rows = await tableRows(page);
    assert.deepEqual(rows.map(([name]) => name), functions.slice(0, 100).map(({ name }) => name));
    const { low, high } = functions.find(({ name }) => name === 'added');
    const interval = `+${(100 * low).toFixed(2)} to +${(100 * high).toFixed(2)}`;
    assert.deepEqual(rows.find(([name]) => name === 'added').slice(1, 6), ['0.00%', '17.00%', '+17.00', interval, '▲ grew']);
    await page.getByText('Show more').click();
    assert.equal((await tableRows(page)).length, functions.length);

    await page.getByRole('table').getByRole('button', { name: 'added' }).click();
    await expectFrame(frameAt(page, 0.5, 0, { graph: 1 }), 'orange', /^added.*grew; only in B$/);
    await expectFrame(frameAt(page, 0.5, 1, { graph: 1 }), 'grey', /^main.*not tested/);
});

pageTest('a handful of samples is not coloured', async (page, open) => {
    writeFolded('few-a.folded', { 'main;old': 2 });
    writeFolded('few-b.folded', { 'main;new': 2 });
    await open(draw('few.html', 'pmprof-diff', 'few-a.folded', 'few-b.folded'));
    await expectFrame(frameAt(page, 0.2, 2), 'grey', /^new.*too little data/);
    assert.doesNotMatch(await page.locator('.pm-picture').textContent(), /NaN|null|undefined/);
});
