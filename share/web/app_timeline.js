// CPU over time, above each flame graph. Dragging selects a range, and two ranges make a diff.
/* global make, makeButton, makeShape, Chart, callCollector, linkTo, argumentsOf, rangeOf, sourcesOf */
/* global termsOf, termKey, termValue, instantOf, timeText, plainText */
/* exported TimelinePanel */
'use strict';

const LEAST_DRAG_PIXELS = 5;

/** @param {string} term */
function isTimeTerm(term) {
    return /^(since|until)$/i.test(termKey(term));
}

/** What the view's selectors have in common, but for their times. @param {string[]} selectors */
function commonTerms([first, ...others]) {
    return termsOf(first).filter((term) => !isTimeTerm(term) && others.every((other) => termsOf(other).includes(term))).join(',');
}

/** The range that a selector has of its own, in microseconds; or null. @param {string} selector @returns {number[] | null} */
function ownRange(selector) {
    const times = new Map(termsOf(selector).filter(isTimeTerm).map((term) => [termKey(term).toLowerCase(), 1000 * instantOf(termValue(term))]));
    return times.size > 0 ? [times.get('since') ?? 0, times.get('until') ?? 1000 * Date.now()] : null;
}

/** @param {number} time */
function isoSecond(time) {
    return `${timeText(time).slice(0, 19).replace(' ', 'T')}Z`;
}

class TimelinePanel {
    constructor() {
        this.tooltip = make('div', { class: 'pm-card pm-tooltip pm-reading', role: 'status', hidden: '' });
        this.element = make('div', { class: 'pm-timeline' });
        this.asking = new AbortController();
        /** @type {Question | null} */
        this.question = null;
        /** @type {Chart | null} */
        this.chart = null;
        /** The arguments of what is drawn or awaited. */
        this.asked = '';
        /** 'experiment', 'service', or 'function' for the one that is chosen in the picture. */
        this.by = 'experiment';
        this.chosen = '';
        /** One or two, each as its start and end. @type {number[][]} */
        this.ranges = [];
        this.menu = make('select', { 'aria-label': 'CPU over time, by' });
        this.menu.addEventListener('change', () => {
            this.by = this.menu.value;
            this.load();
        });
        this.actions = make('div', { class: 'pm-actions' });
        new ResizeObserver(() => this.chart?.width !== this.chart?.plot.clientWidth && this.chart?.draw()).observe(this.element);
    }

    /**
     * Goes above the flame graph in `parent`, and so below any verdict.
     * @param {Element} parent @param {Question} question @param {string} chosen as for `choose`
     */
    show(parent, question, chosen) {
        this.question = question;
        this.ranges = question.view === 'diff' ? sourcesOf(question).map(ownRange).filter((range) => range !== null) : [];
        this.choose(chosen);
        parent.querySelector('.pm-flame')?.closest('.pm-card')?.before(this.element);
        this.load();
    }

    forget() {
        this.asking.abort();
        this.asked = '';
    }

    /** @param {string} name of the function whose callers and callees are shown, or '' */
    choose(name) {
        if (name === this.chosen) return;
        this.chosen = name;
        if (!name && this.by === 'function') this.by = 'experiment';
        if (this.element.isConnected) this.load();
    }

    fillMenu() {
        const choices = [['experiment', 'By experiment'], ['service', 'By service'], ...(this.chosen ? [['function', `Of ${plainText(this.chosen)}`]] : [])];
        this.menu.replaceChildren(...choices.map(([value, text]) => make('option', { value }, text)));
        this.menu.value = this.by;
    }

    async load() {
        if (!this.question) return;
        this.fillMenu();
        const { a, b, select } = argumentsOf(this.question);
        const what = this.by === 'function' ? { function: this.chosen, group_by: '' } : { function: '', group_by: this.by };
        const terms = { select: commonTerms(this.question.view === 'diff' ? [a, b] : [select]), ...what, ...rangeOf(this.question) };
        if (JSON.stringify(terms) === this.asked) return this.showRanges();
        this.asked = JSON.stringify(terms);
        this.asking.abort();
        const { signal } = (this.asking = new AbortController());
        this.say('Asking the collector…');
        try {
            const { charts } = await (await callCollector('v1/view/timeline', terms, signal)).json();
            if (!signal.aborted) this.draw(charts.charts[0]);
        } catch (error) {
            if (!signal.aborted) this.say(error instanceof Error ? plainText(error.message) : '');
        }
    }

    /** @param {string} text */
    say(text) {
        this.chart = null;
        const bar = make('div', { class: 'pm-bar' }, make('h2', {}, 'CPU over time'), this.menu);
        this.element.replaceChildren(make('section', { class: 'pm-card pm-chart' }, bar, make('p', { class: 'pm-small' }, text)));
    }

    /** @param {ChartData} data */
    draw(data) {
        if ((data.series[0]?.times.length ?? 0) < 2) return this.say('There are too few captures to draw.');
        const chart = (this.chart = new Chart(data, this.tooltip, () => {}, 130));
        chart.element.querySelector('.pm-bar')?.append(this.menu);
        chart.element.append(this.actions);
        chart.onDraw = () => this.drawRanges();
        chart.plot.addEventListener('pointerdown', (event) => this.drag(chart, event));
        this.element.replaceChildren(chart.element, this.tooltip);
        this.showRanges();
    }

    /** A third range begins anew. @param {Chart} chart @param {PointerEvent} start */
    drag(chart, start) {
        if (start.button !== 0) return;
        const kept = this.ranges.length === 1 ? this.ranges : [];
        const step = chart.data.step_us ?? 1;
        const timeOf = (/** @type {PointerEvent} */ { clientX }) => Math.round(chart.timeAt(clientX) / step) * step;
        const dragging = new AbortController();
        const options = { signal: dragging.signal };
        chart.plot.setPointerCapture(start.pointerId);
        chart.plot.addEventListener('pointermove', (event) => {
            if (Math.abs(event.clientX - start.clientX) < LEAST_DRAG_PIXELS) return;
            const [since, until] = [timeOf(start), timeOf(event)].sort((one, other) => one - other);
            this.ranges = [...kept, [since, Math.max(until, since + step)]].sort((one, other) => one[0] - other[0]);
            this.showRanges();
        }, options);
        chart.plot.addEventListener('lostpointercapture', () => dragging.abort(), options);
    }

    drawRanges() {
        const { chart } = this;
        this.ranges.forEach((range, side) => {
            if (!chart) return;
            const [left, right] = range.map((time) => Math.max(chart.x(chart.span[0]), Math.min(chart.x(time), chart.x(chart.span[1]))));
            chart.plot.append(makeShape('rect', { class: 'pm-range', x: left, y: 1, width: right - left, height: chart.height - 25 }));
            if (this.ranges.length > 1) chart.plot.append(makeShape('text', { class: 'pm-side', x: (left + right) / 2, y: 15 }, 'AB'[side]));
        });
    }

    showRanges() {
        const { question, ranges } = this;
        this.chart?.draw();
        if (!question) return;
        const link = (/** @type {string} */ text, /** @type {Partial<Question>} */ change) =>
            make('a', { class: 'pm-button pm-primary', href: linkTo(question, change) }, text);
        const hint = (/** @type {string} */ text) => make('span', { class: 'pm-small' }, text);
        const clear = makeButton('Clear', () => {
            this.ranges = [];
            this.showRanges();
        });
        const [first, second] = ranges.map((range) => range.map(isoSecond));
        const [a, b] = [first, second].map((range) => range && [commonTerms(sourcesOf(question)), `since=${range[0]},until=${range[1]}`].filter(Boolean).join(','));
        if (!first) this.actions.replaceChildren(hint('Drag to select a range of time.'));
        else if (!second)
            this.actions.replaceChildren(link('Show this range', { since: first[0], until: first[1] }), clear, hint('Drag again for a range to compare it with.'));
        else if (question.view === 'diff' && question.a === a && question.b === b) this.actions.replaceChildren(hint('Drag to select other ranges.'));
        else this.actions.replaceChildren(link('Compare A and B', { view: 'diff', a, b }), clear);
    }
}
