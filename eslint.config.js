'use strict';
const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
    { ignores: ['build/'] },
    js.configs.recommended,
    { ignores: ['share/web/**'], languageOptions: { sourceType: 'commonjs', globals: globals.node } },
    // Plain scripts in one scope, so that they can be joined without a bundler.
    { files: ['share/web/*.js'], languageOptions: { sourceType: 'script', globals: globals.browser } },
    // Parts of these tests run in the page.
    { files: ['tests/web/*.js'], languageOptions: { globals: globals.browser } },
];
