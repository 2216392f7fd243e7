// The collector's page. The URL says what is shown: every choice changes it, and the page follows.
/* global make, makeButton, renderPicture, renderCharts, VIEWS, USUAL_SINCE, readAddress, addressOf */
/* global linkTo, rangeOf, argumentsOf, usualSides, Refusal, readToken, callCollector, fetchCatalog */
/* global Controls, ExportMenu, makeOverview, loadingNotice, emptyStoreNotice, sidesNotice */
/* global emptyNotice, errorNotice, tokenNotice */
'use strict';

/** @param {Catalog} catalog */
function isBare({ experiments, labels }) {
    return experiments.length === 0 && labels.size === 0;
}

class App {
    constructor() {
        this.question = readAddress().question;
        /** @type {Catalog} */
        this.catalog = { experiments: [], labels: new Map() };
        /** The time range that the catalog is of; '' if it is to be fetched anew. */
        this.catalogRange = '';
        this.asking = new AbortController();
        /** @type {Partial<ShownPicture>} */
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
        document.body.append(make('header', {}, make('div', { class: 'pm-picture pm-top' }, bar, this.controls.element)), this.main);
        addEventListener('popstate', () => this.follow());
        addEventListener('keydown', (event) => this.press(event));
    }

    /** A search and an inversion carry over to the next picture. @param {Partial<Question>} change */
    ask(change) {
        const { search, inverted } = readAddress().view;
        location.hash = addressOf({ ...this.question, ...change }, { search, inverted });
    }

    follow() {
        const { question, view } = readAddress();
        if (addressOf(question) === addressOf(this.question)) this.shown.restore?.(view);
        else this.load();
    }

    refresh() {
        this.catalogRange = '';
        this.load();
    }

    /** Each zoom is a step for the back button, but each letter of a search is not. @param {PictureView} view */
    remember(view) {
        const before = readAddress().view;
        const isStep = addressOf(this.question, { ...view, search: before.search }) !== addressOf(this.question, before);
        history[isStep ? 'pushState' : 'replaceState'](null, '', addressOf(this.question, view));
    }

    /** Fills in defaults, so that a link to the page keeps its meaning. @param {Partial<Question>} change */
    settle(change) {
        const question = Object.assign(this.question, change);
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
        this.question = readAddress().question;
        document.title = `${VIEWS.get(this.question.view)} · pmprof`;
        this.display(loadingNotice());
        this.exports.enable(false);
        this.main.ariaBusy = 'true';
        let wantsToken = false;
        try {
            await this.loadCatalog(signal);
            await this.answer(signal);
        } catch (error) {
            if (signal.aborted) return;
            const reason = error instanceof Refusal && error.wantsToken ? error.message : '';
            wantsToken = Boolean(reason);
            const retry = () => this.refresh();
            this.display(wantsToken ? tokenNotice(reason, retry) : errorNotice(error, retry));
            this.main.querySelector('input')?.focus();
        }
        if (signal.aborted) return;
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

    /** @param {AbortSignal} signal */
    async answer(signal) {
        signal.throwIfAborted();
        const { question, catalog } = this;
        this.settle(question.view === 'diff' ? usualSides(question, catalog) : {});
        if (isBare(catalog)) return this.display(emptyStoreNotice(question, () => this.refresh()));
        if (question.view === 'overview') return this.display(makeOverview(question, catalog));
        if (question.view === 'diff' && !(question.a && question.b)) return this.display(sidesNotice(question));
        /** @type {ViewAnswer} */
        const { picture, charts, empty } = await (await callCollector(`v1/view/${question.view}`, argumentsOf(question), signal)).json();
        signal.throwIfAborted();
        if (empty) return this.display(emptyNotice(question, empty));
        if (picture) this.shown = renderPicture(this.main, picture, (view) => this.remember(view));
        if (charts) this.shown = renderCharts(this.main, charts);
        document.title = `${(picture ?? charts)?.title} · pmprof`;
        if (document.activeElement === document.body) this.shown.focus?.();
        this.shown.restore?.(readAddress().view);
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
