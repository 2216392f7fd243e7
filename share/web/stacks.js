// Unpacks stacks into typed arrays, and searches them.
/* exported unpackStacks, literalPattern, matchNames, matchedValues */
'use strict';

/** @param {PictureData['stacks']} data @param {number[]} objects @returns {Stacks} */
function unpackStacks({ packed, frames: frameCount, samples, values }, objects = []) {
    const bytes = atob(packed);
    let at = 0;
    function next() {
        for (let number = 0, shift = 0; ; shift += 7) {
            const byte = bytes.charCodeAt(at++);
            number |= (byte & 0x7f) << shift;
            if (!(byte & 0x80)) return number;
        }
    }
    const count = samples.length;
    const frames = new Int32Array(frameCount);
    const [start, length] = [new Int32Array(count), new Int32Array(count)];
    const [side, grouped] = [new Uint8Array(count), new Uint8Array(count)];
    for (let stack = 0, previous = 0, end = 0; stack < count; stack++) {
        const flags = next();
        side[stack] = flags & 1;
        grouped[stack] = flags >> 1;
        length[stack] = next();
        const shared = next();
        if (shared < length[stack]) {
            frames.copyWithin(end, previous, previous + shared);
            previous = end;
            for (end += shared; end < previous + length[stack]; end++) frames[end] = next();
        }
        start[stack] = previous;
    }
    return { count, frames, start, length, side, grouped, samples, values, objects };
}

/** @param {string} text */
function literalPattern(text) {
    return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/**
 * Names are full of brackets and stars, so a query is plain text unless it is between slashes,
 * which flags may follow.
 * @param {string[]} names @param {string} query
 * @throws {SyntaxError}
 */
function matchNames(names, query) {
    const [, source, flags] = /^\/(.+)\/([gimsu]*)$/.exec(query) ?? [];
    // With g, each test would start where the last one ended.
    const pattern = source ? new RegExp(source, flags.replace('g', '')) : new RegExp(literalPattern(query), 'i');
    return Uint8Array.from(names, (name) => Number(pattern.test(name)));
}

/** For each side. A stack counts once. @param {Stacks} stacks @param {Uint8Array} matches */
function matchedValues({ count, frames, start, length, side, values }, matches) {
    const sums = [0, 0];
    for (let stack = 0; stack < count; stack++) {
        const end = start[stack] + length[stack];
        let at = start[stack];
        while (at < end && !matches[frames[at]]) at++;
        if (at < end) sums[side[stack]] += values[stack];
    }
    return sums;
}
