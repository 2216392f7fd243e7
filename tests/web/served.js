// What the tests of the collector's page share.
'use strict';
const { execFileSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');

const collector = process.env.url;

const at = (fragment = '') => `${collector}/#${fragment}`;
const terms = (page) => new URLSearchParams(new URL(page.url()).hash.slice(1));
// Without CPU over time, which a file does not have.
const words = (page) =>
    page.locator('.pm-picture:not(.pm-top)').evaluate((picture) => {
        const timeline = picture.querySelector('.pm-timeline');
        timeline?.setAttribute('hidden', '');
        const text = picture.innerText;
        timeline?.removeAttribute('hidden');
        return text;
    });

// A reverse proxy that has the collector under /prof/. A test may set `intercept`.
async function startProxy() {
    const proxy = { intercept: (request, response, pass) => pass() };
    const server = http.createServer((request, response) => {
        if (!request.url.startsWith('/prof/')) return response.writeHead(404).end();
        proxy.intercept(request, response, () =>
            http.get(collector + request.url.slice('/prof'.length), { headers: request.headers }, (answer) =>
                answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
            ),
        );
    });
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    return Object.assign(proxy, { url: `http://127.0.0.1:${server.address().port}/prof/` });
}

// Waits for the answer that has this heading.
function shows(page, heading) {
    return page.locator('main[aria-busy=false]').getByRole('heading', { name: heading, exact: true }).waitFor();
}

function menu(page, name) {
    return page.getByLabel(name, { exact: true });
}

function follow(page, name) {
    return page.getByRole('link', { name, exact: true }).first().click();
}

function push(page, name) {
    return page.getByRole('button', { name, exact: true }).click();
}

// The name and the content of the file that a button of the open menu gives.
async function download(page, title) {
    const [file] = await Promise.all([page.waitForEvent('download'), push(page, title)]);
    return [file.suggestedFilename(), fs.readFileSync(await file.path())];
}

// Runs the command that the open menu shows, and returns the file that it writes.
async function runShownCommand(page, file) {
    const command = await page.locator('.pm-panel pre').textContent();
    execFileSync('bash', ['-c', command.replace(' ', ` -o ${file} `)], { stdio: 'pipe' });
    return fs.readFileSync(file);
}

module.exports = { collector, at, terms, words, startProxy, shows, menu, follow, push, download, runShownCommand };
