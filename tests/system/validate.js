// validate.js SCHEMA FILE...: exits 1 unless every JSON file meets the JSON schema.
'use strict';
const Ajv = require('ajv');
const { readFileSync } = require('node:fs');

/** @type {object[]} */
const [schema, ...documents] = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path, 'utf8')));
const validate = new Ajv().compile(schema);
for (const document of documents) {
    if (!validate(document)) {
        console.error(validate.errors);
        process.exitCode = 1;
    }
}
