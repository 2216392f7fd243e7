// work.js MODE: programs whose stacks are known. Tests find a line by its comment.
'use strict';
const { Worker, isMainThread } = require('node:worker_threads');

function mix(value) {
    for (let i = 0; i < 300; i++) value = (value * 31 + i) % 1000003; // in mix
    return value;
}

class Tariff {
    rate(value) {
        const mixed = mix(value); // in rate
        return mixed + 1;
    }
}

const tariff = new Tariff();
const shop = {};
shop.größe = function (value) {
    const rated = tariff.rate(value); // in größe
    return rated + 1;
};

function serve() {
    let value = 1;
    for (let i = 0; i < 2000; i++) {
        value = shop.größe(value); // in serve
    }
    return value;
}

function byDigest(a, b) {
    return mix(a) - mix(b);
}

function library() {
    const numbers = Array.from({ length: 100 }, (_, i) => (i * 7919) % 1009);
    numbers.sort(byDigest);
    const text = JSON.stringify(Array(5000).fill(numbers[0] / 7));
    return /\d+x/.test(text);
}

function nap() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); // in nap
}

function callback() {
    return serve();
}

function useAddon() {
    return require(process.argv[3]).spin(callback);
}

// A module whose one function, "spin", counts its argument down to 0.
const spinner = '0061736d0100000001050160017f0003020100070801047370696e00000a10010e000340200041016b22000d000b0b';
let wasm;

function useWasm() {
    wasm ??= new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(spinner, 'hex')));
    wasm.exports.spin(1e7);
}

function repeat(work) {
    let turns = 0;
    setInterval(() => {
        work();
        if (++turns === 20) console.log('ready');
    }, 0);
}

async function resumed() {
    await null;
    console.log('ready');
    nap(); // in resumed
}

const modes = {
    compute: () => repeat(serve),
    library: () => repeat(library),
    addon: () => repeat(useAddon),
    wasm: () => repeat(useWasm),
    sleep: resumed,
    worker: () => new Worker(__filename),
};
modes[isMainThread ? process.argv[2] : 'compute']();
