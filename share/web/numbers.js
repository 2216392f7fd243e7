// Values and changes as text.
/* exported SIGNIFICANT, UNITS, unitOf, countText, changeText, intervalText, changeClass, outcomeText */
'use strict';

const UNTESTED = 0;
const SIGNIFICANT = 2;

/** With two digits at least, so that a small amount is not shown as none. @param {number} value */
function decimalText(value) {
    const size = Math.abs(Number(value.toPrecision(2)));
    const needed = size < 1e-7 ? 2 : 1 - Math.floor(Math.log10(size));
    return value.toFixed(Math.min(Math.max(needed, 2), 6));
}

/** @param {number} bytes */
function sizeText(bytes) {
    const power = Math.min(Math.floor(Math.log2(Math.max(bytes + 0.01, 1)) / 10), 4);
    const unit = ['B', 'KiB', 'MiB', 'GiB', 'TiB'][power];
    return `${(bytes / 1024 ** power).toFixed(power > 0 ? 1 : 0)} ${unit}`;
}

/** @typedef {{value(n: number): string, step(n: number): string, steps: string}} Unit */
/** @type {Record<string, Unit>} */
const UNITS = {
    share: {
        value: (share) => `${decimalText(100 * share)}%`,
        step: (share) => decimalText(100 * share),
        steps: 'points',
    },
    threads: { value: decimalText, step: decimalText, steps: 'threads' },
    bytes: { value: sizeText, step: sizeText, steps: '' },
};

/** CPU time has the verdict's unit throughout, so that figures can be compared. @param {PictureData} data @returns {Unit} */
function unitOf({ unit, time_unit }) {
    if (!time_unit) return UNITS[unit];
    const [scale, suffix] = time_unit;
    const step = (/** @type {number} */ seconds) => {
        const value = seconds * scale;
        return value < 1e-7 ? '0' : value < 1 ? decimalText(value) : value.toFixed(Number(value < 100));
    };
    const each = unit === 'seconds_per_run' ? 'run' : 'request';
    return { value: (seconds) => step(seconds) + suffix, step, steps: `${suffix.trim()} a ${each}` };
}

/** @param {number} count @param {string} noun */
function countText(count, noun) {
    return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {Unit} unit @param {number} step */
function signedText(unit, step) {
    const size = unit.step(Math.abs(step));
    return parseFloat(size) === 0 ? size : (step < 0 ? '−' : '+') + size;
}

/** @param {Unit} unit @param {Change} change */
function changeText(unit, [a, b]) {
    // Values come with nine digits, so a smaller difference is from rounding.
    return signedText(unit, Math.abs(b - a) < 1e-8 * a ? 0 : b - a);
}

/** @param {Unit} unit @param {Change} change */
function intervalText(unit, [a, b, margin, outcome]) {
    if (margin === null || outcome === UNTESTED) return '';
    return `${signedText(unit, b - a - margin)} to ${signedText(unit, b - a + margin)}`;
}

/** @param {Change} change */
function changeClass([a, b, , outcome]) {
    if (outcome !== SIGNIFICANT) return 'pm-quiet';
    return b > a ? 'pm-up' : 'pm-down';
}

/** @param {Change} change */
function outcomeText([a, b, , outcome], untested = 'untested') {
    if (outcome === SIGNIFICANT) return b > a ? '▲ grew' : '▼ shrank';
    return outcome === UNTESTED ? untested : 'noise';
}
