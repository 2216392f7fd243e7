// Puts a picture's parts together. renderPicture is all that a page calls.
/* global make, makeButton, unitOf, unpackStacks, matchNames, matchedValues, wholeTree */
/* global literalPattern, functionTrees, makeTooltip, makePalette, Flame, FunctionTable */
/* global makeSummary, makeLegend, makeKeyHelp, makeAppendix, hideOnSwipe, makeLines */
/* exported renderPicture */
'use strict';

class Picture {
    /** @param {PictureData} data */
    constructor(data) {
        this.data = data;
        this.stacks = unpackStacks(data.stacks, data.objects);
        this.palette = makePalette();
        const tooltip = makeTooltip(data);
        /** @type {Scene} */
        this.scene = { data, matches: null, colour: this.palette.colour, tooltip };
        this.inverted = data.inverted;
        const tree = wholeTree(data, this.stacks, this.inverted);
        this.flame = new Flame(this.scene, data.kind, tree, !this.inverted);
        /** The callers and the callees, if they are shown. @type {Flame[]} */
        this.halves = [];
        this.sandwich = make('section', { class: 'pm-card pm-sandwich', hidden: '' });
        this.table =
            data.functions &&
            new FunctionTable(this.scene, data.functions, (name) => this.showFunction(name));
        this.query = make('input', {
            type: 'search',
            placeholder: 'Search: text or /regex/',
            'aria-label': 'Search',
        });
        this.query.addEventListener('input', () => this.search());
        this.matched = make('output', { class: 'pm-fill pm-quiet' });
        this.legend = make('div', { class: 'pm-keys pm-small pm-legend' });
        this.invertButton = makeButton('Invert', () => this.invert());
        this.resetButton = makeButton('Reset zoom', () => {
            this.flame.zoom(this.flame.tree.root);
            this.flame.element.focus(); // the button is disabled now, and would swallow keys
        });
        this.functionButton = makeButton('Callers and callees', () =>
            this.showFunction(this.flame.zoomed.name),
        );
        this.functionButton.hidden = !this.table;
        this.legend.hidden = !data.diff;
        /** The function whose callers and callees are shown, or ''. */
        this.chosen = '';
        this.onChange = () => {};
        this.flame.onZoom = () => {
            this.updateButtons();
            this.onChange();
        };
        this.updateButtons();
        const buttons = [this.functionButton, this.resetButton, this.invertButton];
        const bar = make('div', { class: 'pm-bar' }, this.query, this.matched, ...buttons);
        const keys = [this.legend, makeKeyHelp(data)];
        this.parts = [
            ...makeSummary(data, (name) => this.findFunction(name)),
            make('section', { class: 'pm-card' }, bar, this.flame.element, ...keys),
            this.sandwich,
            ...makeAppendix(data),
            ...(this.table ? [this.table.element] : []),
            tooltip.element,
            this.palette.element,
        ];
    }

    updateButtons() {
        this.resetButton.disabled = this.functionButton.disabled = !this.flame.zoomed.parent;
        this.invertButton.setAttribute('aria-pressed', String(this.inverted));
    }

    /** @returns {PictureView} */
    view() {
        const zoom = [];
        for (let node = this.flame.zoomed; node.parent; node = node.parent) zoom.push(this.data.names[node.name]);
        return { search: this.query.value, inverted: this.inverted, zoom: zoom.reverse(), chosen: this.chosen };
    }

    /** A zoom goes as far along its path as this picture has it. @param {PictureView} view */
    restore({ search, inverted, zoom, chosen }) {
        const { onChange, flame, data } = this;
        this.onChange = () => {};
        if (inverted !== this.inverted) this.invert();
        let node = flame.tree.root;
        for (const name of zoom) {
            const child = flame.tree.childrenOf(node).find((other) => data.names[other.name] === name);
            if (!child) break;
            node = child;
        }
        flame.zoom(node);
        this.query.value = search;
        this.search();
        if (chosen !== this.chosen) {
            this.hideFunction();
            this.showFunction(data.names.indexOf(chosen), false);
        }
        this.onChange = onChange;
    }

    recolour() {
        this.palette.forget();
        this.legend.replaceChildren(...makeLegend(this.scene));
        for (const flame of [this.flame, ...this.halves]) flame.paint();
    }

    invert() {
        this.inverted = !this.inverted;
        this.flame.show(wholeTree(this.data, this.stacks, this.inverted), !this.inverted);
    }

    /** @param {number[]} values for each side */
    amountText(values) {
        const [a, b] = values.map(unitOf(this.data).value);
        const suffix = this.data.unit === 'threads' ? ' threads' : '';
        return this.data.diff ? `${a}${suffix} in A, ${b}${suffix} in B` : a;
    }

    search() {
        const { scene, matched, query } = this;
        scene.matches = null;
        matched.value = '';
        try {
            if (query.value) scene.matches = matchNames(this.data.names, query.value);
        } catch {
            matched.value = 'Not a regular expression';
        }
        if (scene.matches)
            matched.value = `Matched ${this.amountText(matchedValues(this.stacks, scene.matches))}`;
        for (const flame of [this.flame, ...this.halves]) flame.paint();
        this.table?.update();
        this.onChange();
    }

    /** Searches for that function alone. @param {number} name */
    findFunction(name) {
        this.query.value = `/^${literalPattern(this.data.names[name])}$/`;
        this.search();
    }

    /** @param {number} name @param {boolean} goesThere whether the focus and the window move to it */
    showFunction(name, goesThere = true) {
        const row = this.data.functions?.find(([other]) => other === name);
        if (!row) return; // the root, or a thread's or a process's name
        const [callers, callees] = functionTrees(this.data, this.stacks, name);
        if (callers.root.weight === 0) return;
        const figure = row[1];
        if (figure.length !== 1) callers.root.test = callees.root.test = [figure[2], figure[3]];
        this.halves = [
            new Flame(this.scene, 'Callers', callers, true),
            new Flame(this.scene, 'Callees', callees, false),
        ];
        const close = makeButton('Close', () => {
            this.hideFunction();
            this.flame.element.focus();
        });
        const total = `All calls: ${this.amountText(callers.root.values)}.`;
        const caveat = this.data.diff ? ' Its callers and callees are not tested here, so they are grey.' : '';
        this.sandwich.replaceChildren(
            make('div', { class: 'pm-bar' }, make('h2', {}, this.data.names[name]), close),
            make('p', { class: 'pm-quiet' }, total + caveat),
            this.halves[0].element,
            make('h3', {}, '↑ callers above · callees below ↓'),
            this.halves[1].element,
            ...makeLines(this.data, name),
        );
        this.sandwich.hidden = false;
        for (const flame of this.halves) flame.update();
        if (goesThere) {
            this.halves[1].element.focus({ preventScroll: true });
            this.sandwich.scrollIntoView({ block: 'nearest' });
        }
        this.chosen = this.data.names[name];
        this.onChange();
    }

    hideFunction() {
        this.sandwich.hidden = true;
        this.halves = [];
        this.chosen = '';
        this.onChange();
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { key, target } = event;
        if (event.ctrlKey || event.metaKey || event.altKey) return;
        const flame = this.halves.find((half) => half.marked) ?? this.flame;
        if (key === 'Escape' && (target === this.query || target === this.flame.element)) {
            this.query.value = '';
            this.search();
            this.flame.element.focus();
        } else if (target instanceof HTMLInputElement) return;
        else if (key === '/') this.query.focus();
        else if (key === 'i') this.invert();
        else if (key === 'c') this.showFunction((flame.marked ?? flame.zoomed).name);
        else return;
        event.preventDefault();
    }
}

/**
 * Replaces what `element` holds, which must be in the document, with a picture of `data`.
 * @param {Element} element @param {PictureData} data
 * @param {(view: PictureView) => void} onChange called when the reader zooms, searches and so on
 * @returns {ShownPicture}
 */
function renderPicture(element, data, onChange = () => {}) {
    const root = make('div', { class: 'pm-picture', tabindex: '-1' });
    element.replaceChildren(root);
    if (!data.stacks.values.some((value) => value > 0)) {
        const message = 'There are no samples, so there is nothing to draw.';
        root.append(...makeSummary(data, () => {}), make('p', { class: 'pm-card' }, message));
        return { focus() {}, restore() {}, press() {}, destroy: () => root.remove() };
    }
    const picture = new Picture(data);
    root.append(...picture.parts);
    root.addEventListener('keydown', (event) => picture.press(event));
    const theme = matchMedia('(prefers-color-scheme: dark)');
    const recolour = () => picture.recolour();
    theme.addEventListener('change', recolour);
    const stopHiding = hideOnSwipe(() => picture.scene.tooltip.hide());
    recolour();
    picture.flame.update();
    picture.onChange = () => onChange(picture.view());
    return {
        focus: () => picture.flame.element.focus({ preventScroll: true }),
        restore: (view) => picture.restore(view),
        press: (event) => picture.press(event),
        destroy() {
            theme.removeEventListener('change', recolour);
            stopHiding();
            root.remove();
        },
    };
}
