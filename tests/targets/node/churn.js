// Compiles, optimises, deoptimises and drops functions for ever, under constant collection.
// Only outer_N calls middle_N, and only that calls inner_N. Script N has inner_N on line N % 50 + 1.
'use strict';
const vm = require('node:vm');

function compile(n) {
    const source = `${'\n'.repeat(n % 50)}function inner_${n}(box, i) { return [box.value + i, {}]; }
        function middle_${n}(box, poke) {
            let sum = 0;
            for (let i = 0; i < 50; i++) sum += inner_${n}(box, i)[0];
            poke(box);
            return sum;
        }
        return () => function outer_${n}(box, poke) { return middle_${n}(box, poke) + 1; };`;
    return vm.compileFunction(source, [], { filename: `script_${n}.js` })();
}

let calls = 0;

function poke(box) {
    if (++calls % 1500 !== 0) return;
    box.value = calls % 3000 === 0 ? 0.5 : 1;
    box[`field${calls % 7}`] = 1;
    globalThis.gc();
}

let scripts = 0;

function drive() {
    const create = compile(++scripts);
    const box = { value: 1 };
    for (let i = 0; i < 4500; i++) create()(box, poke);
    if (scripts === 1) console.log('ready');
    setImmediate(drive);
}

drive();
