// Ways to take an answer away: as a file, or as the command that gives it.
/* global make, makeButton, argumentsOf, callCollector, plainText, readToken */
/* exported makeCommand, collectorAddress, ExportMenu */
'use strict';

/** Each format's name, its title, and the views that have it. */
const FORMATS = [
    ['html', 'HTML page', 'profile diff memory'],
    ['svg', 'SVG picture', 'profile diff'],
    ['text', 'Text', 'profile diff memory'],
    ['json', 'JSON', 'profile diff memory'],
    ['folded', 'Folded stacks', 'profile'],
    ['pprof', 'pprof', 'profile'],
    ['speedscope', 'speedscope', 'profile'],
    ['pt-pmp', 'pt-pmp', 'profile'],
];
const INVERTED_FORMATS = ['html', 'svg', 'text', 'folded'];

function collectorAddress() {
    return location.origin + location.pathname.replace(/\/[^/]*$/, '');
}

/** A word for a shell. Control characters are spelled as bytes, so that pasting runs nothing. @param {string} word */
function shellWord(word) {
    if (/^[\w./:-][\w./:,=-]*$/.test(word)) return word;
    const spell = (/** @type {string} */ letter) => `'$'${encodeURIComponent(letter).replaceAll('%', '\\x')}''`;
    return `'${word.replaceAll("'", "'\\''").replace(/[\p{Cc}\p{Cf}]/gu, spell)}'`;
}

/** Lines break between its words. @param {string[]} words */
function makeCommand(...words) {
    return make('pre', {}, ...words.flatMap((word) => [' ', make('span', {}, shellWord(word))]).slice(1));
}

/** @param {Question} question @param {boolean} inverted */
function commandOf(question, inverted) {
    const { select, a, b, ...options } = argumentsOf(question);
    // Such an ID would be taken for an option or a file. Other terms that start so are labels.
    const sources = [select, a, b].filter(Boolean).map((text) => (/^[-./][^,=]*(,|$)/.test(text) ? `experiment=${text}` : text));
    const flags = [
        ...(question.view === 'memory' ? ['--memory'] : inverted ? ['--inverted'] : []),
        ...Object.entries(options).flatMap(([name, value]) => (value ? [`--${name.replace('_', '-')}`, value] : [])),
        ...['--server', collectorAddress()],
    ];
    const words = sources.some((text) => text.startsWith('-')) ? [...flags, '--', ...sources] : [...sources, ...flags];
    return makeCommand(question.view === 'diff' ? 'pmprof-diff' : 'pmprof-report', ...words);
}

/** A link cannot carry the token, so the file is fetched first. @param {string} view @param {Record<string, string>} terms */
async function saveFile(view, terms) {
    const { blob, headers } = await callCollector(`v1/view/${view}`, terms);
    const name = /filename="(.*)"/.exec(headers.get('Content-Disposition') ?? '')?.[1] ?? view;
    const href = URL.createObjectURL(blob);
    make('a', { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
}

class ExportMenu {
    /** @param {() => {question: Question, view: PictureView}} current */
    constructor(current) {
        this.current = current;
        this.panel = make('div', { class: 'pm-card pm-panel', hidden: '' });
        this.button = makeButton('Download', () => this.open(this.panel.hidden));
        this.element = make('div', { class: 'pm-export' }, this.button, this.panel);
        this.element.addEventListener('keydown', ({ key }) => {
            if (key !== 'Escape') return;
            this.open(false);
            this.button.focus();
        });
        for (const name of ['pointerdown', 'focusin'])
            addEventListener(name, ({ target }) => {
                if (target instanceof Node && !this.element.contains(target)) this.open(false);
            });
    }

    /** @param {boolean} isEnabled */
    enable(isEnabled) {
        this.button.disabled = !isEnabled;
        this.open(false);
    }

    /** @param {boolean} isOpen */
    open(isOpen) {
        this.panel.hidden = !isOpen;
        this.button.setAttribute('aria-expanded', String(isOpen));
        if (!isOpen) return;
        const { question, view } = this.current();
        const status = make('p', { class: 'pm-small', role: 'status' });
        const buttons = FORMATS.filter(([, , views]) => views.includes(question.view)).map(([format, title]) =>
            makeButton(title, async () => {
                const inverted = view.inverted && INVERTED_FORMATS.includes(format) ? '1' : '';
                status.textContent = 'Making the file…';
                status.textContent = await saveFile(question.view, { ...argumentsOf(question), format, inverted, caption: '1' }).then(
                    () => '',
                    (error) => `No file: ${plainText(error.message)}. Refresh, and try again.`,
                );
            }),
        );
        const token = readToken.get() ? ', and --token-file FILE' : '';
        this.panel.replaceChildren(
            make('div', { class: 'pm-formats' }, ...buttons),
            status,
            make('p', { class: 'pm-small' }, `The same data from a terminal; add -o FILE for a file${token}:`),
            commandOf(question, view.inverted),
        );
        buttons[0].focus();
    }
}
