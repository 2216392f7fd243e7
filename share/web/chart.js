// Charts of bytes or cores over time. renderCharts is all that a page calls.
/* global make, makeButton, makeShape, placeTooltip, hideOnSwipe, UNITS, sizeTicks, coreTicks, timeTicks, timeText */
/* exported renderCharts, Chart */
'use strict';

const CHART = { height: 250, left: 76, right: 14, top: 10, bottom: 24, colours: 7, dots: 60 };

/** The colours repeat, but then with another pattern. @param {number} index */
function seriesClass(index) {
    return `pm-series-${index % CHART.colours} pm-round-${Math.floor(index / CHART.colours) % 3}`;
}

class Chart {
    /** @param {ChartData} data @param {HTMLElement} tooltip @param {() => void} onChange */
    constructor(data, tooltip, onChange, height = CHART.height) {
        this.onChange = onChange;
        this.onDraw = () => {};
        this.height = height;
        this.data = data;
        this.tooltip = tooltip;
        this.times = [...new Set(data.series.flatMap(({ times }) => times))].sort((a, b) => a - b);
        const half = (data.step_us ?? 0) / 2;
        /** The times of the left and the right edge. */
        this.span = [this.times[0] - half, this.times[this.times.length - 1] + half];
        this.series = data.series.map((series, index) => ({
            ...series,
            style: seriesClass(index),
            at: new Map(series.times.map((time, i) => [time, series.values[i]])),
            id: `${data.title}: ${series.name}`,
            shown: true,
            button: makeButton(series.name, () => this.toggle(index)),
        }));
        this.fromZero = true;
        this.zeroButton = makeButton('From zero', () => this.toggle());
        this.width = 0;
        this.marked = -1;
        this.cursor = makeShape('path', { class: 'pm-cursor' });
        this.plot = makeShape('svg', { height, tabindex: 0, role: 'img', 'aria-label': data.title });
        for (const name of /** @type {const} */ (['pointerdown', 'pointermove']))
            this.plot.addEventListener(name, (event) => this.point(event));
        this.plot.addEventListener('keydown', (event) => this.press(event));
        this.plot.addEventListener('pointerleave', ({ pointerType }) => pointerType === 'touch' || this.unmark());
        this.plot.addEventListener('blur', () => this.unmark());
        const heading = make('h2', {}, data.title);
        this.element = make(
            'section',
            { class: 'pm-card pm-chart' },
            make('div', { class: 'pm-bar' }, heading, ...(data.stacked ? [] : [this.zeroButton])),
            make('p', { class: 'pm-small' }, data.subtitle),
            this.plot,
            make('ul', {}, ...this.series.map((_, index) => this.makeKey(index))),
        );
    }

    /** @param {number} [index] of the series to hide or show; with none, it is whether zero is shown */
    toggle(index) {
        if (index === undefined) this.fromZero = !this.fromZero;
        else this.series[index].shown = !this.series[index].shown;
        this.draw();
        this.onChange();
    }

    /** @param {ChartsView} view */
    restore({ hidden, fitted }) {
        this.fromZero = !fitted.includes(this.data.title);
        for (const series of this.series) series.shown = !hidden.includes(series.id);
        this.draw();
    }

    /** A line of the legend, which hides and shows its series. @param {number} index */
    makeKey(index) {
        const series = this.series[index];
        const { button } = series;
        button.prepend(make('span', { class: `pm-swatch ${series.style}` }));
        const remark = series.flagged
            ? make('span', { class: 'pm-up' }, `▲ ${series.remark}`)
            : make('span', { class: 'pm-quiet' }, series.remark);
        const key = make('li', {}, button, remark);
        key.addEventListener('pointerenter', () => this.draw(index));
        key.addEventListener('pointerleave', () => this.draw());
        return key;
    }

    /** @param {number} time */
    x(time) {
        const [first, last] = this.span;
        const share = last > first ? (time - first) / (last - first) : 0.5;
        return CHART.left + share * (this.width - CHART.left - CHART.right);
    }

    /** @param {number} clientX */
    timeAt(clientX) {
        const share = (clientX - this.plot.getBoundingClientRect().left - CHART.left) / (this.width - CHART.left - CHART.right);
        return this.span[0] + Math.max(0, Math.min(share, 1)) * (this.span[1] - this.span[0]);
    }

    /** @param {number} value */
    valueText(value) {
        return this.data.step_us ? `${Number(value.toPrecision(3))} cores` : UNITS.bytes.value(value);
    }

    /** A step's value holds from its start to its end. @param {number[][]} points @param {number} direction */
    outline(points, direction) {
        const half = (direction * (this.data.step_us ?? 0)) / 2;
        return half ? points.flatMap(([time, value]) => [[time - half, value], [time + half, value]]) : points;
    }

    /** Each shown series' upper edge; and its lower one, if it is stacked. */
    edges() {
        let below = this.times.map((time) => [time, 0]);
        return this.series.flatMap(({ shown, at, style }, index) => {
            if (!shown) return [];
            if (!this.data.stacked) return [{ index, style, upper: [...at], lower: [] }];
            const lower = [...below].reverse();
            below = below.map(([time, value]) => [time, value + (at.get(time) ?? 0)]);
            return [{ index, style, upper: below, lower }];
        });
    }

    /** @param {Tick[]} sizes @param {(value: number) => number} y */
    drawAxes(sizes, y) {
        const right = this.width - CHART.right;
        for (const [value, label] of sizes)
            this.plot.append(
                makeShape('path', { class: 'pm-grid', d: `M${CHART.left} ${y(value)}H${right}` }),
                makeShape('text', { class: 'pm-size', x: CHART.left - 8, y: y(value) + 4 }, label),
            );
        const room = Math.max((right - CHART.left) / 110, 3);
        for (const [time, label] of timeTicks(this.span[0], this.span[1], room))
            this.plot.append(
                makeShape('path', { class: 'pm-grid', d: `M${this.x(time)} ${y(sizes[0][0])}v5` }),
                makeShape('text', { x: Math.min(this.x(time), this.width - 38), y: this.height - 5 }, label),
            );
    }

    /** @param {number} lit the series that stands out, if any */
    draw(lit = -1) {
        this.zeroButton.setAttribute('aria-pressed', String(this.fromZero));
        for (const { button, shown } of this.series) button.setAttribute('aria-pressed', String(shown));
        this.width = this.plot.clientWidth;
        this.plot.replaceChildren();
        const edges = this.edges();
        const values = edges.flatMap(({ upper }) => upper.map(([, value]) => value));
        if (values.length === 0) return;
        const least = this.fromZero ? 0 : values.reduce((a, b) => Math.min(a, b));
        const most = values.reduce((a, b) => Math.max(a, b));
        const sizes = this.data.step_us ? coreTicks(most, this.height / 50) : sizeTicks(least, most);
        const [low, high] = [sizes[0][0], sizes[sizes.length - 1][0]];
        const y = (/** @type {number} */ value) =>
            CHART.top + ((high - value) / (high - low)) * (this.height - CHART.top - CHART.bottom);
        this.drawAxes(sizes, y);
        for (const { index, style, upper, lower } of edges.reverse()) {
            const corners = [...this.outline(upper, 1), ...this.outline(lower, -1)];
            const places = corners.map(([time, value]) => `${this.x(time).toFixed(1)} ${y(value).toFixed(1)}`);
            const look = this.series[lit]?.shown && lit !== index ? `${style} pm-dim` : style;
            const kind = this.data.stacked ? 'pm-area' : 'pm-curve';
            this.plot.append(makeShape('path', { class: `${kind} ${look}`, d: `M${places.join('L')}` }));
            if (upper.length <= (this.data.stacked ? 1 : CHART.dots))
                this.plot.append(makeShape('path', { class: `pm-dots ${look}`, d: `M${places.join('h0M')}h0` }));
        }
        this.plot.append(this.cursor);
        this.onDraw();
    }

    /** @param {PointerEvent} event */
    point({ clientX, clientY }) {
        const x = clientX - this.plot.getBoundingClientRect().left;
        const distances = this.times.map((time) => Math.abs(this.x(time) - x));
        const nearest = distances.reduce((best, distance, i) => (distance < distances[best] ? i : best), 0);
        this.mark(nearest, clientY);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const last = this.times.length - 1;
        const next = { ArrowLeft: this.marked - 1, ArrowRight: this.marked + 1, Home: 0, End: last }[event.key];
        if (event.key === 'Escape') this.unmark();
        if (next === undefined) return;
        event.preventDefault();
        this.mark(Math.max(0, Math.min(next, last)), this.plot.getBoundingClientRect().top);
    }

    /** Shows the figures at one of the times. @param {number} index @param {number} top */
    mark(index, top) {
        const time = this.times[(this.marked = index)];
        if (time === undefined) return;
        this.cursor.setAttribute('d', `M${this.x(time)} ${CHART.top}V${this.height - CHART.bottom}`);
        const present = this.series.filter(({ shown, at }) => shown && at.has(time));
        const rows = (this.data.stacked ? present.reverse() : present).flatMap(({ name, style, at }) => [
            make('dt', {}, make('span', { class: `pm-swatch ${style}` }), name),
            make('dd', {}, this.valueText(at.get(time) ?? 0)),
        ]);
        const total = present.reduce((sum, { at }) => sum + (at.get(time) ?? 0), 0);
        if (this.data.stacked) rows.push(make('dt', {}, 'Total'), make('dd', {}, this.valueText(total)));
        const heading = make('p', { class: 'pm-name' }, `${timeText(time)} UTC`);
        const left = this.plot.getBoundingClientRect().left + this.x(time);
        placeTooltip(this.tooltip, left, top, heading, make('dl', {}, ...rows));
    }

    /** The tooltip is shared, and may by now be another chart's. */
    unmark() {
        if (!this.cursor.hasAttribute('d')) return;
        this.cursor.removeAttribute('d');
        this.tooltip.hidden = true;
    }
}

/** @param {Chart[]} charts @returns {ChartsView} */
function viewOfCharts(charts) {
    return {
        hidden: charts.flatMap(({ series }) => series.filter(({ shown }) => !shown).map(({ id }) => id)),
        fitted: charts.filter(({ fromZero }) => !fromZero).map(({ data }) => data.title),
    };
}

/**
 * Replaces what `element` holds, which must be in the document, with the charts of `data`.
 * @param {Element} element @param {ChartsData} data
 * @param {(view: ChartsView) => void} onChange called when the reader hides a series, and so on
 * @returns {ShownCharts}
 */
function renderCharts(element, data, onChange = () => {}) {
    const tooltip = make('div', { class: 'pm-card pm-tooltip pm-reading', role: 'status', hidden: '' });
    /** @type {Chart[]} */
    const charts = data.charts.map((chart) => new Chart(chart, tooltip, () => onChange(viewOfCharts(charts))));
    const paragraphs = (/** @type {string[]} */ texts) => texts.map((text) => make('p', {}, text));
    const help = 'Times are UTC. Point at a chart, tap it, or use ← and →, for its figures. Choose a name to hide it.';
    const root = make(
        'div',
        { class: 'pm-picture' },
        make('header', {}, make('h1', {}, data.title), ...paragraphs(data.summary)),
        ...charts.map((chart) => chart.element),
        make('section', { class: 'pm-small' }, ...paragraphs([...data.notes, help])),
        tooltip,
    );
    element.replaceChildren(root);
    const redraw = () => {
        for (const chart of charts) if (chart.width !== chart.plot.clientWidth) chart.draw();
    };
    redraw();
    const observer = new ResizeObserver(redraw);
    observer.observe(root);
    const stopHiding = hideOnSwipe(() => charts.forEach((chart) => chart.unmark()));
    return {
        restore: (view) => charts.forEach((chart) => chart.restore(view)),
        destroy() {
            stopHiding();
            observer.disconnect();
            root.remove();
        },
    };
}
