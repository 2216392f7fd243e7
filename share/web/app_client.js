// Requests to the collector. Paths are relative, so that a proxy can put the page under a prefix.
/* global rangeOf */
/* exported TIMED_OUT, Refusal, readToken, callCollector, fetchCatalog, fetchCandidates */
'use strict';

const BUSY_TRIES = 4;
const TIMED_OUT = 408;
/** A query may take long while the collector shows that it is alive, but not for ever. */
const PATIENCE_SECONDS = { betweenChecks: 5, check: 10, query: 120 };

/** A request that failed. Its status is 0 if no whole answer came. */
class Refusal extends Error {
    /** @param {number} status @param {string} message */
    constructor(status, message) {
        super(message);
        this.status = status;
        this.wantsToken = status === 401 || (status === 403 && Boolean(readToken.get()));
    }
}

/** It lasts as long as the tab. One proxy may serve several collectors, each with its own. */
const readToken = {
    key: `pmprof token ${location.pathname}`,
    get: () => sessionStorage.getItem(readToken.key) ?? '',
    set: (/** @type {string} */ token) => sessionStorage.setItem(readToken.key, token),
};

/**
 * Calls `giveUp` if the collector hangs, until `signal` is aborted.
 * @param {(reason: Refusal) => void} giveUp @param {AbortSignal} signal
 */
function watchCollector(giveUp, signal) {
    const { betweenChecks, check, query } = PATIENCE_SECONDS;
    const after = (/** @type {number} */ seconds, /** @type {() => void} */ action) => {
        const timer = setTimeout(() => signal.aborted || action(), 1000 * seconds);
        signal.addEventListener('abort', () => clearTimeout(timer));
        return timer;
    };
    const expire = (/** @type {number} */ seconds) => giveUp(new Refusal(TIMED_OUT, `the collector gave no answer in ${seconds} s`));
    async function checkHealth() {
        const timer = after(check, () => expire(check));
        await fetch('healthz', { signal, cache: 'no-store' }).then((response) => response.text()).catch(() => {}); // the query will tell
        clearTimeout(timer);
        after(betweenChecks, checkHealth);
    }
    after(betweenChecks, checkHealth);
    after(query, () => expire(query));
}

/**
 * @param {string} path @param {Record<string, string>} terms the empty ones are left out
 * @param {AbortSignal} [signal]
 * @throws {Refusal}
 */
async function callCollector(path, terms, signal) {
    const call = new AbortController();
    signal?.throwIfAborted();
    signal?.addEventListener('abort', () => call.abort(), { signal: call.signal });
    watchCollector((reason) => call.abort(reason), call.signal);
    try {
        return await fetchAnswer(path, terms, call.signal);
    } catch (error) {
        throw call.signal.reason instanceof Refusal ? call.signal.reason : error;
    } finally {
        call.abort();
    }
}

/** @param {string} path @param {Record<string, string>} terms @param {AbortSignal} signal */
async function fetchAnswer(path, terms, signal) {
    const query = new URLSearchParams(Object.entries(terms).filter(([, value]) => value));
    const headers = new Headers(readToken.get() ? { Authorization: `Bearer ${readToken.get()}` } : {});
    const broken = () => Promise.reject(new Refusal(0, 'the collector did not answer'));
    const send = () => fetch(`${path}?${query}`, { headers, signal, cache: 'no-store' }).catch(broken);
    let response = await send();
    // The collector may still be busy with questions that this page has given up.
    for (let tries = 1; response.status === 429 && tries < BUSY_TRIES; tries++) {
        const seconds = Number(response.headers.get('Retry-After')) || 1;
        await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
        response = await send();
    }
    if (!response.ok) {
        const reason = await response.json().then((body) => body?.error, () => ''); // a proxy's is not JSON
        throw new Refusal(response.status, reason || `the answer was HTTP status ${response.status}`);
    }
    const blob = await response.blob().catch(broken);
    return { blob, headers: response.headers, json: async () => JSON.parse(await blob.text()) };
}

/** @param {Question} question @param {AbortSignal} signal @returns {Promise<Catalog>} */
async function fetchCatalog(question, signal) {
    const get = async (/** @type {string} */ path) => (await callCollector(path, rangeOf(question), signal)).json();
    const [{ experiments }, { labels }] = await Promise.all([get('v1/experiments'), get('v1/labels')]);
    return { experiments, labels: new Map(Object.entries(labels)) };
}

/** The experiments that have samples with the question's labels. @param {Question} question @param {AbortSignal} signal @returns {Promise<Candidate[]>} */
async function fetchCandidates(question, signal) {
    const terms = { select: question.labels, type: question.type === 'heap' ? 'heap' : '', ...rangeOf(question) };
    const { latest } = await (await callCollector('v1/view/experiments', terms, signal)).json();
    return Object.entries(latest).map(([id, last_us]) => ({ id, last_us }));
}
