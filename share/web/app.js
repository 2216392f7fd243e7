// The collector's page. The URL says what is shown: every choice changes it, and the page follows.
/* global make, makeButton, renderPicture, renderCharts, VIEWS, USUAL_SINCE, readAddress, addressOf */
/* global linkTo, rangeOf, argumentsOf, usualSides, tickedSides, Refusal, readToken, callCollector, fetchCatalog */
/* global Controls, ExportMenu, makeOverview, loadingNotice, emptyStoreNotice, sidesNotice */
/* global emptyNotice, errorNotice, tokenNotice, reversalNotice, shownQuestion, fetchCandidates, inMenuWords */
/* global TimelinePanel */
'use strict';

const POLL_SECONDS = 2;

/** @param {Catalog} catalog */
function isBare({ experiments, labels }) {
    return experiments.length === 0 && labels.size === 0;
}

/** @param {ViewAnswer} answer @param {Question} question */
function putNotesInMenuWords({ picture, charts }, question) {
    for (const texts of [picture?.diff?.warnings, picture?.diff?.notes, charts?.notes])
        texts?.forEach((text, i) => (texts[i] = inMenuWords(text, question)));
}

/** Whether the sides came along from another view or other labels, and were not chosen for these. @param {Question} before @param {Question} after */
function areSidesCarried(before, after) {
    return before.a === after.a && before.b === after.b && (before.view !== after.view || before.labels !== after.labels);
}

class App {
    constructor() {
        this.question = readAddress().question;
        /** @type {Catalog} */
        this.catalog = { experiments: [], labels: new Map() };
        /** The time range that the catalog is of; '' if it is to be fetched anew. */
        this.catalogRange = '';
        this.asking = new AbortController();
        /** @type {Partial<Omit<ShownPicture, 'restore'>> & {restore?(view: Arrangement): void}} */
        this.shown = {};
        this.controls = new Controls((change) => this.ask(change), () => this.question);
        this.exports = new ExportMenu(readAddress);
        this.tabs = Array.from(VIEWS.values(), (title) => make('a', {}, title));
        this.forget = makeButton('Forget token', () => {
            readToken.set('');
            this.refresh();
        });
        this.forget.hidden = true;
        const brand = make('a', { class: 'pm-brand', href: '#' }, make('img', { src: 'icon.svg', alt: '' }), 'pmprof');
        const tools = make('div', { class: 'pm-tools' }, this.forget, makeButton('Refresh', () => this.refresh()), this.exports.element);
        const bar = make('div', { class: 'pm-masthead' }, brand, make('nav', {}, ...this.tabs), tools);
        this.main = make('main');
        this.timeline = new TimelinePanel();
        document.body.append(make('header', {}, make('div', { class: 'pm-picture pm-top' }, bar, this.controls.element)), this.main);
        addEventListener('popstate', () => this.follow());
        addEventListener('keydown', (event) => this.press(event));
    }

    /** @param {Partial<Question>} change */
    ask(change) {
        location.hash = linkTo(this.question, change);
    }

    follow() {
        const { question, view } = readAddress();
        if (addressOf(question) !== addressOf(this.question)) return this.load();
        this.shown.restore?.(view);
        this.timeline.choose(view.chosen);
    }

    refresh() {
        this.catalogRange = '';
        this.timeline.forget();
        this.load();
    }

    /** Each zoom is a step for the back button, but each letter of a search is not. @param {Partial<Arrangement>} view */
    remember(view) {
        const before = readAddress().view;
        const isStep = addressOf(this.question, { ...view, search: before.search }) !== addressOf(this.question, before);
        history[isStep ? 'pushState' : 'replaceState'](null, '', addressOf(this.question, view));
        this.timeline.choose(view.chosen ?? '');
    }

    /** Fills in defaults, so that a link to the page keeps its meaning. @param {Partial<Question>} change */
    settle(change) {
        const question = Object.assign(this.question, shownQuestion({ ...this.question, ...change }));
        history.replaceState(null, '', addressOf(question, readAddress().view));
        [...VIEWS.keys()].forEach((view, i) => {
            this.tabs[i].href = linkTo(question, { view });
            this.tabs[i].ariaCurrent = view === question.view ? 'page' : null;
        });
        this.controls.show({ ...question, since: question.since || USUAL_SINCE }, this.catalog);
    }

    /** @param {HTMLElement} element */
    display(element) {
        this.shown.destroy?.();
        this.shown = {};
        this.main.replaceChildren(element);
    }

    /** Drops the answer that is shown or awaited, and gets the one that the URL asks for. */
    async load() {
        this.asking.abort();
        const { signal } = (this.asking = new AbortController());
        const before = this.question;
        this.question = readAddress().question;
        const isCarried = areSidesCarried(before, this.question);
        this.controls.forgetEdits();
        document.title = `${VIEWS.get(this.question.view)} · pmprof`;
        this.display(loadingNotice());
        this.exports.enable(false);
        this.main.ariaBusy = 'true';
        let wantsToken = false;
        try {
            await this.loadCatalog(signal);
            await this.answer(isCarried, signal);
        } catch (error) {
            if (signal.aborted) return;
            const reason = error instanceof Refusal && error.wantsToken ? error.message : '';
            wantsToken = Boolean(reason);
            const retry = () => this.refresh();
            this.display(wantsToken ? tokenNotice(reason, retry) : errorNotice(error, this.question, retry));
            this.main.querySelector('input')?.focus();
        }
        if (signal.aborted) return;
        if (!this.timeline.element.isConnected) this.timeline.forget();
        this.controls.element.hidden = wantsToken;
        this.forget.hidden = wantsToken || !readToken.get();
        this.main.ariaBusy = 'false';
    }

    /** With no time chosen, it is the last day; or all time, if that day is empty. @param {AbortSignal} signal */
    async loadCatalog(signal) {
        const { since, until, view } = this.question;
        this.settle(until && !since ? { since: 'all' } : {});
        let asked = this.question;
        for (const choice of asked.since ? [asked.since] : [USUAL_SINCE, 'all']) {
            asked = { ...asked, since: choice };
            const range = JSON.stringify(rangeOf(asked));
            if (range !== this.catalogRange || view === 'overview' || isBare(this.catalog)) {
                const catalog = await fetchCatalog(asked, signal);
                signal.throwIfAborted();
                [this.catalog, this.catalogRange] = [catalog, range];
            }
            if (!isBare(this.catalog)) break;
        }
        this.question = asked;
    }

    /** Shows the first data as soon as it is there. @param {AbortSignal} signal */
    async awaitData(signal) {
        while (!signal.aborted) {
            await new Promise((resolve) => setTimeout(resolve, 1000 * POLL_SECONDS));
            if (document.hidden) continue;
            const catalog = await fetchCatalog(this.question, signal).catch(() => this.catalog);
            if (!signal.aborted && !isBare(catalog)) this.refresh();
        }
    }

    /** The question's sides, with those that it lacks filled in. @param {Question} question @param {AbortSignal} signal */
    async chooseSides(question, signal) {
        const isNarrowed = question.labels && !(question.a && question.b);
        const candidates = isNarrowed ? await fetchCandidates(question, signal) : undefined;
        signal.throwIfAborted();
        return usualSides(question, this.catalog, candidates);
    }

    /** @param {AbortSignal} signal @returns {Promise<ViewAnswer>} */
    async fetchView(signal) {
        const answer = await (await callCollector(`v1/view/${this.question.view}`, argumentsOf(this.question), signal)).json();
        signal.throwIfAborted();
        return answer;
    }

    /** @param {boolean} isCarried see `compare` @param {AbortSignal} signal */
    async answer(isCarried, signal) {
        signal.throwIfAborted();
        const { question, catalog } = this;
        this.settle({});
        const reversal = reversalNotice(question);
        if (reversal) return this.display(reversal);
        if (isBare(catalog)) {
            if (question.since === 'all' && !question.until) this.awaitData(signal);
            return this.display(emptyStoreNotice(question, () => this.refresh()));
        }
        if (question.view === 'overview') {
            this.settle(tickedSides(question, catalog));
            return this.display(makeOverview(question, catalog, (sides) => this.settle(sides), signal));
        }
        if (question.view === 'diff') return this.compare(isCarried, signal);
        this.draw(await this.fetchView(signal));
    }

    /** @param {boolean} isCarried whether sides that the labels leave empty give way to others @param {AbortSignal} signal */
    async compare(isCarried, signal) {
        const { question } = this;
        this.settle(await this.chooseSides(question, signal));
        if (!(question.a && question.b)) return this.display(sidesNotice(question));
        const answer = await this.fetchView(signal);
        const wantsOthers = isCarried && question.labels && answer.empty?.captures === 0;
        const others = wantsOthers ? await this.chooseSides({ ...question, a: '', b: '' }, signal) : null;
        if (!others?.a) return this.draw(answer);
        this.settle(others);
        this.draw(await this.fetchView(signal));
    }

    /** @param {ViewAnswer} answer */
    draw(answer) {
        const { picture, charts, empty } = answer;
        if (empty) return this.display(emptyNotice(this.question, empty));
        putNotesInMenuWords(answer, this.question);
        if (picture) this.shown = renderPicture(this.main, picture, (view) => this.remember(view));
        if (charts) this.shown = renderCharts(this.main, charts, (view) => this.remember(view));
        document.title = `${(picture ?? charts)?.title} · pmprof`;
        if (document.activeElement === document.body) this.shown.focus?.();
        this.shown.restore?.(readAddress().view);
        if (picture) this.timeline.show(this.main, this.question, readAddress().view.chosen);
        this.exports.enable(true);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { key, target } = event;
        if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
        if (target instanceof Element && target.matches('select, input:not([type=radio])')) return;
        const tab = this.tabs[Number(key) - 1];
        if (tab) tab.click();
        else if (key === 'r') this.refresh();
        else if (key === 'd') this.exports.button.click();
        else if (key !== 'Escape') this.shown.press?.(event);
    }
}

new App().load();
