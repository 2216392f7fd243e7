// Starts the system's Chromium, headless.
'use strict';
const { execFileSync } = require('node:child_process');
const { chromium } = require('playwright-core');

function launch() {
    return chromium.launch({
        executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
        chromiumSandbox: process.getuid() !== 0,
        args: ['--disable-gpu', '--disable-quic', '--disable-background-networking'],
    });
}

module.exports = { launch };
