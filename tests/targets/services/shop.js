// shop.js ROUNDS: serves made-up requests, and counts them as docs/experiments.md shows.
'use strict';
const fs = require('node:fs');

const counter = fs.openSync(`/tmp/pmprof-${process.pid}.requests`, 'w', 0o600);
let served = 0;

function countRequest() {
    fs.writeSync(counter, String(++served), 0);
}

function parse(value) {
    for (let i = 0; i < 60000; i++) value = (value * 31 + i) % 1000003;
    return value;
}

function verify(value, rounds) {
    for (let i = 0; i < 20000 * rounds; i++) value = (value * 37 + i) % 1000033;
    return value;
}

function render(value) {
    for (let i = 0; i < 60000; i++) value = (value * 41 + i) % 1000037;
    return value;
}

let result = 1;
setInterval(function serve() {
    result = render(verify(parse(result), Number(process.argv[2])));
    countRequest();
    if (served === 100) console.log('ready');
}, 6);
