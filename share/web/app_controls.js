// The menus with which a question is put. They outlive each answer, and so keep the focus.
/* global make, makeButton, plainText, sourceOf, canSelect, labelsOf, withLabel, overriddenKeys */
/* global instantOf, isOfLocks, PERIODS */
/* exported Controls, inMenuWords */
'use strict';

/** No selector, label or time is a lone comma. */
const TYPED = ',';

/** @type {Record<'times' | 'periods' | 'types' | 'groups' | 'tops', Choice[]>} */
const CHOICES = {
    times: [
        ['15m', 'Last 15 minutes'], ['1h', 'Last hour'], ['6h', 'Last 6 hours'], ['24h', 'Last 24 hours'],
        ['7d', 'Last 7 days'], ['30d', 'Last 30 days'], ['all', 'All time'], [TYPED, 'From … to …'],
    ],
    periods: [[PERIODS.last, 'The last hour', 'Time'], [PERIODS.before, 'The hour before', 'Time']],
    types: [['', 'CPU'], ['wall', 'Wall clock'], ['heap', 'Heap'], ['lock', 'Lock holders'], ['waiters', 'Lock waiters']],
    groups: [['', 'Nothing'], ['process', 'Process'], ['thread', 'Thread'], ['experiment', 'Experiment']],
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
    const time = new Date(instantOf(text));
    return isNaN(time.getTime()) ? '' : time.toISOString().slice(0, 19);
}

/** A recent stretch of time from a menu, or any two instants. */
class TimePicker {
    /** @param {Ask} ask */
    constructor(ask) {
        this.picker = new Picker('Time', (since) => {
            this.form.hidden = since !== TYPED;
            this.markUnapplied(false);
            if (since === TYPED) this.fill();
            else ask({ since, until: '' });
        });
        this.since = this.until = '';
        /** Whether the menu and the fields may differ from those two. */
        this.isStale = true;
        this.fields = ['From', 'To'].map(() => make('input', { type: 'datetime-local', step: '1' }));
        const titled = ['From (UTC)', 'To (UTC)'].map((title, i) =>
            make('label', { class: 'pm-field' }, make('span', {}, title), this.fields[i]),
        );
        this.reminder = make('span', { class: 'pm-up', role: 'status' });
        this.form = make('form', { class: 'pm-fields pm-times', hidden: '' }, ...titled, make('button', {}, 'Apply'), this.reminder);
        this.form.addEventListener('input', () => this.markUnapplied(true));
        this.form.addEventListener('keydown', ({ key }) => key === 'Escape' && this.fill());
        this.form.addEventListener('submit', (event) => {
            event.preventDefault();
            this.markUnapplied(false);
            const [since, until] = this.fields.map(({ value }) => value && `${value.padEnd(19, ':00')}Z`);
            ask({ since: since || 'all', until });
        });
    }

    /** The style sheet hides the answer meanwhile, since it is of another time. @param {boolean} isUnapplied */
    markUnapplied(isUnapplied) {
        this.form.classList.toggle('pm-unapplied', isUnapplied);
        this.reminder.textContent = isUnapplied ? 'Not applied yet' : '';
    }

    /** Shows the range that is in force. */
    fill() {
        [this.fields[0].value, this.fields[1].value] = [this.since, this.until].map(fieldTime);
        this.markUnapplied(false);
    }

    /** @param {Question} question */
    show({ since, until }) {
        if (!this.isStale && since === this.since && until === this.until) return; // the reader may be typing
        [this.since, this.until, this.isStale] = [since, until, false];
        this.form.hidden = !until && CHOICES.times.some(([value]) => value === since);
        this.picker.show(CHOICES.times, this.form.hidden ? since : TYPED);
        this.fill();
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
        /** The keys that there are menus for, and those of them that narrow the answer. */
        this.keys = this.active = /** @type {Set<string>} */ (new Set());
        this.isOpen = false;
        this.button = makeButton('Labels', () => this.expand(!this.isOpen));
        this.expand(false);
    }

    /** @param {string} key */
    pickerOf(key, title = plainText(key)) {
        const picker = this.pickers.get(key) ?? new Picker(title, (value) => this.choose(key, value), 'A value');
        this.pickers.set(key, picker);
        return picker;
    }

    /** A label that narrows the answer stays in sight. @param {boolean} isOpen */
    expand(isOpen) {
        this.isOpen = isOpen;
        this.row.hidden = !isOpen && this.active.size === 0;
        this.button.setAttribute('aria-expanded', String(isOpen));
        for (const [key, picker] of this.pickers)
            picker.element.hidden = key !== 'service' && !(isOpen ? this.keys : this.active).has(key);
    }

    /** @param {Question} question @param {Catalog} catalog */
    show(question, catalog) {
        const chosen = labelsOf(question);
        const keys = new Set([...catalog.labels.keys(), 'pid', ...chosen.keys()]);
        keys.delete('service');
        const last = this.pickerOf('pid').element;
        for (const key of keys) if (!this.pickers.has(key)) last.before(this.pickerOf(key).element);
        const overridden = overriddenKeys(question);
        for (const [key, picker] of this.pickers) {
            const values = valuesOf(catalog, key).map((value) => /** @type {Choice} */ ([value, value]));
            picker.menu.disabled = overridden.includes(key);
            picker.show([['', picker.menu.disabled ? 'As chosen' : 'Any'], ...values], chosen.get(key) ?? '');
        }
        this.keys = keys;
        this.active = new Set([...chosen.keys()].filter((key) => key !== 'service'));
        this.expand(this.isOpen && question.view !== 'overview');
    }
}

/** @param {Question} question @returns {Choice[]} */
function normalizationChoices({ type }) {
    /** @type {Choice} */
    const stable = ['stable', 'Unchanged code'];
    if (type === 'heap') return [['', 'Bytes in a process'], ['share', 'Share of the bytes'], stable];
    if (isOfLocks(type)) return [['', 'Waiting threads'], ['share', 'Share of the waiting'], stable];
    /** @type {Choice[]} */
    const costs = type === 'wall' ? [] : [['request', 'Request'], ['run', 'Run of a command']];
    const capture = type === 'wall' ? 'Threads in a capture' : 'Running threads (cores)';
    return [['', 'Automatic'], ...costs, stable, ['share', 'Share of the time'], ['capture', capture]];
}

/** Puts the menus in the place of the commands' options. @param {string} text @param {Question} question */
function inMenuWords(text, question) {
    /** @type {Record<string, [string, Choice[]]>} */
    const menus = { normalize: ['Normalize by', normalizationChoices(question)], type: ['Type', CHOICES.types] };
    return text
        .replace(/--(normalize|type) (\w+)/g, (option, name, value) => {
            const [title, choices] = menus[name];
            const choice = choices.find(([other]) => (other || 'cpu') === value);
            return choice ? `“${title}: ${choice[1]}”` : option;
        })
        .replace('(--top)', '(see “Processes”)')
        .replace('give --requests A,B', 'choose “Normalize by: Automatic”');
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
        this.unfocus = makeButton('All functions', () => ask({ focus: '' }));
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
            [this.unfocus, 'diff'],
            [this.group.element, 'profile'],
            [this.top.element, 'memory'],
            [this.time.picker.element, 'overview profile diff memory'],
            [this.labels.service.element, 'profile diff memory'],
            [this.labels.button, 'profile diff memory'],
        ];
        const row = make('div', { class: 'pm-fields' }, ...this.parts.map(([part]) => part));
        this.element = make('div', { class: 'pm-controls' }, row, this.time.form, this.labels.row);
    }

    /** The next `show` drops what was typed and not applied. */
    forgetEdits() {
        this.time.isStale = true;
    }

    /** @param {Question} question @param {Catalog} catalog */
    show(question, catalog) {
        /** @type {Choice[]} */
        const experiments = catalog.experiments.map(({ id }) => [sourceOf(id), id, 'Experiments']);
        /** @type {Choice[]} */
        const labels = [...catalog.labels.keys()].flatMap((key) => {
            const terms = valuesOf(catalog, key).map((value) => `${key}=${value.replaceAll(',', ',,')}`);
            return terms.length > 1 ? terms.map((term) => /** @type {Choice} */ ([term, term, key])) : [];
        });
        this.source.show([['', 'All samples'], ...experiments], question.source);
        for (const side of /** @type {const} */ (['a', 'b'])) {
            /** @type {Choice[]} */
            const none = question[side] ? [] : [['', 'Choose…']];
            this[side].show([...none, ...experiments, ...CHOICES.periods, ...labels], question[side]);
        }
        const isHeap = question.type === 'heap';
        const usual = isHeap || isOfLocks(question.type) ? 'capture' : 'auto';
        this.type.show(CHOICES.types, question.type === 'cpu' ? '' : question.type);
        this.normalize.show(normalizationChoices(question), question.normalize === usual ? '' : question.normalize);
        const groups = CHOICES.groups.filter(([value]) => !isHeap || value !== 'thread');
        for (const key of catalog.labels.keys()) if (!groups.some(([value]) => value === key)) groups.push([key, key, 'A label']);
        this.group.show(groups, question.group);
        this.top.show(CHOICES.tops, question.top);
        this.time.show(question);
        this.labels.show(question, catalog);
        for (const [part, views] of this.parts) part.hidden = !views.includes(question.view);
        this.unfocus.hidden ||= !question.focus;
    }
}
