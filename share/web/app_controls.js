// The menus with which a question is put. They outlive each answer, and so keep the focus.
/* global make, makeButton, plainText, sourceOf, canSelect, labelsOf, withLabel */
/* exported Controls */
'use strict';

/** No selector, label or time is a lone comma. */
const TYPED = ',';

/** @type {Record<'times' | 'periods' | 'types' | 'groups' | 'tops', Choice[]>} */
const CHOICES = {
    times: [
        ['15m', 'Last 15 minutes'], ['1h', 'Last hour'], ['6h', 'Last 6 hours'], ['24h', 'Last 24 hours'],
        ['7d', 'Last 7 days'], ['30d', 'Last 30 days'], ['all', 'All time'], [TYPED, 'From … to …'],
    ],
    periods: [['since=1h', 'The last hour', 'Time'], ['since=2h,until=1h', 'The hour before', 'Time']],
    types: [['', 'CPU'], ['wall', 'Wall clock'], ['heap', 'Heap']],
    groups: [['', 'Nothing'], ['process', 'Process'], ['thread', 'Thread']],
    tops: [['', 'Top 20'], ['50', 'Top 50'], ['200', 'Top 200']],
};

/** A labelled menu. With a `hint`, its last line lets the reader type any other value. */
class Picker {
    /** @param {string} title @param {(value: string) => void} choose */
    constructor(title, choose, hint = '') {
        this.hint = hint;
        this.shown = '';
        this.menu = make('select', { 'aria-label': title });
        this.field = make('input', { placeholder: hint, 'aria-label': `${title}, typed`, spellcheck: 'false', hidden: '' });
        const inputs = make('div', {}, this.menu, this.field);
        this.element = make('label', { class: 'pm-field' }, make('span', {}, title), inputs);
        this.menu.addEventListener('change', () => {
            this.field.hidden = !hint || this.menu.value !== TYPED;
            if (this.field.hidden) choose(this.menu.value);
            else this.field.select();
        });
        this.field.addEventListener('change', () => choose(this.field.value.trim()));
    }

    /** @param {Choice[]} choices @param {string} value */
    show(choices, value) {
        const all = choices.some(([other]) => other === value) ? [...choices] : [[value, value], ...choices];
        if (this.hint) all.push([TYPED, 'Other…']);
        const shown = JSON.stringify([all, value]);
        if (shown === this.shown && this.field.hidden && this.menu.value === value) return; // it may be open
        this.shown = shown;
        this.menu.replaceChildren();
        /** @type {Map<string | undefined, HTMLElement>} */
        const parents = new Map([[undefined, this.menu]]);
        for (const [choice, text, label] of all) {
            if (label && !parents.has(label)) parents.set(label, this.menu.appendChild(make('optgroup', { label })));
            parents.get(label)?.append(make('option', { value: choice }, plainText(text)));
        }
        this.menu.value = this.field.value = value;
        if (document.activeElement === this.field) this.menu.focus();
        this.field.hidden = true;
    }
}

/** What a date's field shows for an ISO time or an age; '' if it is neither. @param {string} text */
function fieldTime(text) {
    const [, count, unit] = /^([\d.]+)([smhd]?)$/.exec(text) ?? [];
    const seconds = { m: 60, h: 3600, d: 86400 }[unit] ?? 1;
    const time = new Date(count ? Date.now() - 1000 * seconds * Number(count) : text);
    return isNaN(time.getTime()) ? '' : time.toISOString().slice(0, 19);
}

/** A recent stretch of time from a menu, or any two instants. */
class TimePicker {
    /** @param {Ask} ask */
    constructor(ask) {
        this.picker = new Picker('Time', (since) => {
            if (since === TYPED) this.form.hidden = false;
            else ask({ since, until: '' });
        });
        this.range = '';
        this.fields = ['From', 'To'].map(() => make('input', { type: 'datetime-local', step: '1' }));
        const titled = ['From (UTC)', 'To (UTC)'].map((title, i) =>
            make('label', { class: 'pm-field' }, make('span', {}, title), this.fields[i]),
        );
        this.form = make('form', { class: 'pm-fields pm-times', hidden: '' }, ...titled, make('button', {}, 'Apply'));
        this.form.addEventListener('submit', (event) => {
            event.preventDefault();
            const [since, until] = this.fields.map(({ value }) => value && `${value.padEnd(19, ':00')}Z`);
            ask({ since: since || 'all', until });
        });
    }

    /** @param {Question} question */
    show({ since, until }) {
        if (this.range === `${since},${until}`) return;
        this.range = `${since},${until}`;
        this.form.hidden = !until && CHOICES.times.some(([value]) => value === since);
        this.picker.show(CHOICES.times, this.form.hidden ? since : TYPED);
        [this.fields[0].value, this.fields[1].value] = [since, until].map(fieldTime);
    }
}

/** @param {Catalog} catalog @param {string} key */
function valuesOf({ labels }, key) {
    return (labels.get(key) ?? []).filter(canSelect);
}

/** The service, and on request a menu for each other label. */
class LabelPickers {
    /** @param {(key: string, value: string) => void} choose */
    constructor(choose) {
        this.choose = choose;
        /** @type {Map<string, Picker>} */
        this.pickers = new Map();
        this.service = this.pickerOf('service', 'Service');
        this.row = make('div', { class: 'pm-fields', hidden: '' }, this.pickerOf('pid').element);
        this.button = makeButton('Labels', () => this.expand(this.row.hidden));
        this.expand(false);
    }

    /** @param {string} key */
    pickerOf(key, title = plainText(key)) {
        const picker = this.pickers.get(key) ?? new Picker(title, (value) => this.choose(key, value), 'A value');
        this.pickers.set(key, picker);
        return picker;
    }

    /** @param {boolean} isOpen */
    expand(isOpen) {
        this.row.hidden = !isOpen;
        this.button.setAttribute('aria-expanded', String(isOpen));
    }

    /** @param {Question} question @param {Catalog} catalog */
    show(question, catalog) {
        const chosen = labelsOf(question);
        const keys = new Set([...catalog.labels.keys(), 'pid', ...chosen.keys()]);
        keys.delete('service');
        const last = this.pickerOf('pid').element;
        for (const key of keys) if (!this.pickers.has(key)) last.before(this.pickerOf(key).element);
        for (const [key, picker] of this.pickers) {
            const values = valuesOf(catalog, key).map((value) => /** @type {Choice} */ ([value, value]));
            picker.show([['', 'Any'], ...values], chosen.get(key) ?? '');
            picker.element.hidden = key !== 'service' && !keys.has(key);
        }
        const count = chosen.size - Number(chosen.has('service'));
        this.button.textContent = count > 0 ? `Labels (${count})` : 'Labels';
        if (count > 0) this.expand(true);
    }
}

/** @param {Question} question @returns {Choice[]} */
function normalizationChoices({ type }) {
    /** @type {Choice} */
    const stable = ['stable', 'Unchanged code'];
    if (type === 'heap') return [['', 'Bytes in a process'], ['share', 'Share of the bytes'], stable];
    /** @type {Choice[]} */
    const costs = type === 'wall' ? [] : [['request', 'Request'], ['run', 'Run of a command']];
    const capture = type === 'wall' ? 'Threads in a capture' : 'Cores';
    return [['', 'Automatic'], ...costs, stable, ['share', 'Share of the time'], ['capture', capture]];
}

class Controls {
    /** @param {Ask} ask @param {() => Question} current */
    constructor(ask, current) {
        const hint = 'experiment=B,host=web3';
        this.source = new Picker('Experiment', (source) => ask({ source }), hint);
        this.a = new Picker('A, the baseline', (a) => ask({ a }), hint);
        this.b = new Picker('B', (b) => ask({ b }), hint);
        this.swap = makeButton('⇄', () => ask({ a: current().b, b: current().a }));
        this.swap.ariaLabel = this.swap.title = 'Swap A and B';
        this.type = new Picker('Type', (type) => {
            const wasHeap = current().type === 'heap';
            if (wasHeap || type === 'heap') ask({ type, normalize: '', group: '' });
            else ask(['request', 'run'].includes(current().normalize) ? { type, normalize: '' } : { type });
        });
        this.normalize = new Picker('Normalize by', (normalize) => ask({ normalize }));
        this.group = new Picker('Group by', (group) => ask({ group }));
        this.top = new Picker('Processes', (top) => ask({ top }));
        this.time = new TimePicker(ask);
        this.labels = new LabelPickers((key, value) => ask(withLabel(current(), key, value)));
        /** Each part, and the views that have it. @type {[HTMLElement, string][]} */
        this.parts = [
            [this.source.element, 'profile memory'],
            [this.a.element, 'diff'],
            [this.swap, 'diff'],
            [this.b.element, 'diff'],
            [this.type.element, 'profile diff'],
            [this.normalize.element, 'diff'],
            [this.group.element, 'profile'],
            [this.top.element, 'memory'],
            [this.time.picker.element, 'overview profile diff memory'],
            [this.labels.service.element, 'profile diff memory'],
            [this.labels.button, 'profile diff memory'],
        ];
        const row = make('div', { class: 'pm-fields' }, ...this.parts.map(([part]) => part));
        this.element = make('div', { class: 'pm-controls' }, row, this.time.form, this.labels.row);
    }

    /** @param {Question} question @param {Catalog} catalog */
    show(question, catalog) {
        /** @type {Choice[]} */
        const experiments = catalog.experiments.map(({ id }) => [sourceOf(id), id, 'Experiments']);
        /** @type {Choice[]} */
        const labels = [...catalog.labels.keys()].flatMap((key) => {
            const terms = valuesOf(catalog, key).map((value) => `${key}=${value}`);
            return terms.length > 1 ? terms.map((term) => /** @type {Choice} */ ([term, term, key])) : [];
        });
        this.source.show([['', 'All samples'], ...experiments], question.source);
        for (const side of /** @type {const} */ (['a', 'b'])) {
            /** @type {Choice[]} */
            const none = question[side] ? [] : [['', 'Choose…']];
            this[side].show([...none, ...experiments, ...CHOICES.periods, ...labels], question[side]);
        }
        const isHeap = question.type === 'heap';
        const usual = isHeap ? 'capture' : 'auto';
        this.type.show(CHOICES.types, question.type === 'cpu' ? '' : question.type);
        this.normalize.show(normalizationChoices(question), question.normalize === usual ? '' : question.normalize);
        this.group.show(CHOICES.groups.slice(0, isHeap ? 2 : 3), question.group);
        this.top.show(CHOICES.tops, question.top);
        this.time.show(question);
        this.labels.show(question, catalog);
        for (const [part, views] of this.parts) part.hidden = !views.includes(question.view);
        if (question.view === 'overview') this.labels.expand(false);
    }
}
