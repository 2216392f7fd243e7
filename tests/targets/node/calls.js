// Little but calls of every kind, so that many samples fall where no frame is built.
// A function's name is its caller's and one more letter.
'use strict';

function xaaa(value) {
    return value + 1;
}

function xaa(value) {
    return xaaa(value, 1, 2, 3) + 1;
}

function xab(value) {
    return `${value}`.length;
}

const bound = xab.bind(null);

function xa(value) {
    return xaa(value) + bound(value);
}

function xba(value, index) {
    return value + index;
}

function* xbb(value) {
    yield value;
}

function xbc(...values) {
    return values.length;
}

function xb(value) {
    const sums = [value, 2, 3].map(xba);
    return xbb(value).next().value + xbc(...sums);
}

function x() {
    let sum = 0;
    for (let i = 0; i < 20000; i++) sum += xa(i) + xb(i);
    setImmediate(x);
    return sum;
}

x();
setTimeout(() => console.log('ready'), 100);
