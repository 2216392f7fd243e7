// What the page says when it has nothing to draw, and what to do about it.
/* global make, makeButton, countText, plainText, linkTo, argumentsOf, readToken, Refusal */
/* global makeCommand, collectorAddress, PERIODS, TIMED_OUT, inMenuWords */
/* global isOfLocks, isReversed, sourcesOf, termsOf, termKey, termValue */
/* exported reversalNotice, loadingNotice, emptyStoreNotice, sidesNotice, emptyNotice, errorNotice, tokenNotice */
'use strict';

/** @param {string} title @param {(string | HTMLElement)[]} lines @param {HTMLElement[]} actions */
function makeNotice(title, lines, actions = [], role = 'status') {
    const body = lines.map((line) => (typeof line === 'string' ? make('p', {}, line) : line));
    const bar = actions.length > 0 ? [make('div', { class: 'pm-actions' }, ...actions)] : [];
    const card = make('section', { class: 'pm-card pm-notice', role }, make('h1', {}, title), ...body, ...bar);
    return make('div', { class: 'pm-picture' }, card);
}

/** @param {string} label @param {string} href */
function actionLink(label, href) {
    return make('a', { class: 'pm-button', href }, label);
}

/** @param {Question} question */
function allTimeLinks(question) {
    const isAll = question.since === 'all' && !question.until;
    return isAll ? [] : [actionLink('Show all time', linkTo(question, { since: 'all', until: '' }))];
}

function loadingNotice() {
    const advice = 'If this takes long, choose a shorter time or one service. You need not wait to do so.';
    const notice = makeNotice('Asking the collector…', [make('div', { class: 'pm-progress' }), advice]);
    notice.classList.add('pm-loading');
    return notice;
}

/** @param {Question} question @param {() => void} retry */
function emptyStoreNotice(question, retry) {
    const wider = allTimeLinks(question);
    if (wider.length > 0) return makeNotice('Nothing was captured in this time', ['Choose another time above.'], wider);
    const trial = '--pid PID --experiment A --engine native --interval 200ms --max-overhead 10 --upload-interval 1 --count 100';
    const token = readToken.get() ? ['--token-file', 'FILE'] : [];
    return makeNotice(
        'No profiles yet',
        [
            'Start a daemon next to a process, and have it upload here:',
            makeCommand('pmprof-daemon', ...trial.split(' '), '--upload', collectorAddress(), ...token),
            'Its first samples appear here by themselves, in a few seconds. A daemon with the usual settings can take minutes.',
        ],
        [makeButton('Look again', retry)],
    );
}

/** @param {Question} question */
function clearLabelsLinks(question) {
    return question.labels ? [actionLink('Clear the labels', linkTo(question, { labels: '' }))] : [];
}

/** None, unless the time range or that of a source does not end after it starts. @param {Question} question */
function reversalNotice(question) {
    const title = 'The time range is reversed';
    const { since, until } = question;
    if (isReversed(question)) {
        const swap = isReversed({ since: until, until: since }) ? [] : [actionLink('Swap them', linkTo(question, { since: until, until: since }))];
        return makeNotice(title, ['“From” must be earlier than “To”.'], [...swap, ...allTimeLinks(question)], 'alert');
    }
    const source = sourcesOf(question).find((selector) => {
        const terms = new Map(termsOf(selector).map((term) => [termKey(term).toLowerCase(), termValue(term)]));
        return isReversed({ since: terms.get('since') ?? '', until: terms.get('until') ?? '' });
    });
    return source ? makeNotice(title, [`In “${plainText(source)}”, since must be earlier than until.`], [], 'alert') : null;
}

/** @param {Question} question */
function sidesNotice(question) {
    const subject = question.labels ? `In this time, “${plainText(question.labels)}”` : 'This time';
    const lines = [
        `${subject} has fewer than two experiments. A side can also be a host, a service or a stretch of time: choose A and B above.`,
        'To put a process in an experiment, start it with PMPROF_EXPERIMENT=ID, or give its daemon --experiment ID.',
    ];
    const hours = linkTo(question, { a: PERIODS.before, b: PERIODS.last, since: 'all', until: '' });
    const actions = [actionLink('Compare the last hour with the one before', hours), ...clearLabelsLinks(question), ...allTimeLinks(question)];
    return makeNotice('Choose two things to compare', lines, actions);
}

/** @param {Question} question @param {Emptiness} emptiness */
function emptyNotice(question, { side, captures }) {
    const { a, b, select } = argumentsOf(question);
    const source = question.view === 'diff' ? [a, b][side] : select;
    const subject = (question.view === 'diff' ? `Side ${'AB'[side]}, ` : '') + (source ? `“${plainText(source)}”` : 'The store');
    const has = question.view === 'diff' ? `${subject}, has` : `${subject} has`;
    const isHeap = question.type === 'heap' && question.view !== 'memory';
    const isCost = ['request', 'run'].includes(question.normalize);
    if (captures > 0 && isHeap)
        return makeNotice('No sampled allocation was live', [
            `${has} ${countText(captures, 'heap dump')}, with nothing in them. Sample more finely, with jemalloc's lg_prof_sample.`,
        ]);
    if (captures > 0 && isOfLocks(question.type))
        return makeNotice('No thread waited for a lock', [
            `${has} ${countText(captures, 'capture')} without contention. A wait on a condition variable is none.`,
        ]);
    if (captures > 0)
        return makeNotice(
            'No thread was on a CPU',
            [`${has} ${countText(captures, 'capture')}, in which every thread was waiting or queued. The wall-clock profile shows where.`],
            [actionLink('Show wall-clock time', linkTo(question, { type: 'wall', ...(isCost && { normalize: '' }) }))],
        );
    const what = question.view === 'memory' ? 'memory figures' : isHeap ? 'heap dumps' : 'samples';
    const lines = [`${has} no ${what} in this time. Widen the choice above.`];
    const actions = [...allTimeLinks(question), ...clearLabelsLinks(question)];
    if (isHeap) {
        lines.push('Dumps come from a daemon with --heap-profile, of processes that run on jemalloc with prof:true. The Memory view needs neither.');
        const back = linkTo(question, { type: '', normalize: '' });
        actions.push(actionLink('Show CPU time', back));
    }
    actions.push(actionLink('See what there is', linkTo(question, { view: 'overview' })));
    return makeNotice(`No ${what}`, lines, actions);
}

/** @param {unknown} error @param {Question} question @param {() => void} retry */
function errorNotice(error, question, retry) {
    const status = error instanceof Refusal ? error.status : 500;
    const reason = error instanceof Error ? error.message : String(error);
    const again = [makeButton('Try again', retry)];
    if (status === 0) {
        const advice = 'Check that pmprof-collector is running, and that this machine can reach it.';
        return makeNotice('The collector did not answer', [advice], again, 'alert');
    }
    if (status === TIMED_OUT) {
        const advice = 'It may hang, or be overloaded. Try again, or choose a shorter time or one service.';
        return makeNotice('The collector did not answer in time', [advice], again, 'alert');
    }
    const said = make('pre', {}, inMenuWords(reason, question).split('\n').map(plainText).join('\n'));
    if (status === 400 || status === 413) {
        const anew = [actionLink('Start over', '#')];
        return makeNotice('The collector cannot answer that', [said, 'Change the choice above.'], anew, 'alert');
    }
    if (status === 403)
        return makeNotice('The collector refuses this page', [said, 'Whoever runs it can change its options.'], again, 'alert');
    const advice = "Try again in a moment, or with a shorter time. If it goes on, the collector's log has the cause.";
    return makeNotice('The collector failed to answer', [said, advice], again, 'alert');
}

/** @param {string} reason @param {() => void} retry */
function tokenNotice(reason, retry) {
    // With no name, the field is in no URL, whatever becomes of the form.
    const field = make('input', {
        type: 'password',
        'aria-label': 'Read token',
        placeholder: 'Read token',
        autocomplete: 'off',
        required: '',
        pattern: '\\s*[!-~]+\\s*',
        title: 'A token is ASCII text with no spaces',
    });
    const form = make('form', { class: 'pm-actions' }, field, make('button', {}, 'Continue'));
    form.addEventListener('submit', (event) => {
        event.preventDefault();
        readToken.set(field.value.trim());
        retry();
    });
    const refused = make('p', { class: 'pm-up' }, `Refused: ${plainText(reason)}.`);
    return makeNotice('This collector needs a token', [
        'Enter its read token, which whoever runs it can give you. It is kept until this tab is closed.',
        ...(readToken.get() ? [refused] : []),
        form,
    ]);
}
