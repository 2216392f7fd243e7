// Round places for the labels of a chart's axes. Times are Unix microseconds, and shown in UTC.
/* exported sizeTicks, coreTicks, timeTicks, timeText */
'use strict';

const TIME_STEPS = [
    ...[0.001, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30],
    ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60),
    ...[1, 2, 3, 6, 12].map((hours) => hours * 3600),
    ...[1, 2, 7, 14, 28, 91, 364].map((days) => days * 86400),
].map((seconds) => seconds * 1e6);

/** From at most `least` to at least `most`. @param {number} least @param {number} most @returns {Tick[]} */
function sizeTicks(least, most) {
    const rough = Math.max((most - least) / 5, most / 1000, 1);
    const power = Math.min(Math.floor(Math.log2(Math.max(most, 1)) / 10), 4);
    const [size, unit] = [1024 ** power, ['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]];
    const decade = 10 ** Math.floor(Math.log10(rough / size));
    const step = decade * ([1, 2, 5].find((factor) => factor * decade * size >= rough) ?? 10);
    const first = Math.floor(least / size / step);
    return Array.from({ length: Math.max(Math.ceil(most / size / step) - first, 1) + 1 }, (_, i) => {
        const value = Number(((first + i) * step).toPrecision(9));
        return [value * size, `${value} ${unit}`];
    });
}

/** From zero. @param {number} most @param {number} room how many steps fit @returns {Tick[]} */
function coreTicks(most, room) {
    const rough = Math.max(most, 0.001) / room;
    const decade = 10 ** Math.floor(Math.log10(rough));
    const step = decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
    return Array.from({ length: Math.max(Math.ceil(most / step), 1) + 1 }, (_, i) => {
        const value = Number((i * step).toPrecision(9));
        return [value, String(value)];
    });
}

/** @param {number} time */
function timeText(time) {
    return new Date(Math.round(time / 1000)).toISOString().replace('T', ' ').slice(0, -1);
}

/** @param {number} first @param {number} last @param {number} most how many fit @returns {Tick[]} */
function timeTicks(first, last, most) {
    const day = 86400e6;
    const step = TIME_STEPS.find((length) => (last - first) / length <= most) ?? 3640 * day;
    const end = step < 1e6 ? 23 : step < 60e6 ? 19 : 16;
    /** @type {Tick[]} */
    const ticks = [];
    for (let time = Math.ceil(first / step) * step; time <= last; time += step)
        ticks.push([time, time % day === 0 ? timeText(time).slice(0, 10) : timeText(time).slice(11, end)]);
    return ticks;
}
