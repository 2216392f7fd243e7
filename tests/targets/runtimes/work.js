// A Node.js program that computes and allocates in turns of the event loop.
'use strict';

function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function serve() {
    JSON.stringify(Array.from({ length: 200 }, (_, i) => ({ i, value: fibonacci(12 + (i % 8)) })));
    setImmediate(serve);
}

serve();
setTimeout(() => console.log('ready'), 300);
