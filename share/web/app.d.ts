/** What the collector's page is asked to show. An empty text leaves the choice to the default. */
interface Question {
    view: string;
    /** Selectors: of a profile or of memory, and of a diff's sides. */
    source: string;
    a: string;
    b: string;
    /** KEY=VALUE terms, joined by commas, that narrow each of those. */
    labels: string;
    type: string;
    normalize: string;
    /** The one function that a diff is of. */
    focus: string;
    group: string;
    top: string;
    /** ISO 8601 or an age; `since` may also be 'all'. */
    since: string;
    until: string;
}

/** How the reader has arranged whatever is drawn. */
type Arrangement = PictureView & ChartsView;

/** What /v1/experiments and /v1/labels say of a time range. */
interface Catalog {
    experiments: Experiment[];
    labels: Map<string, string[]>;
}

interface Experiment {
    id: string;
    samples: number;
    dumps: number;
    hosts: number;
    first_us: number;
    last_us: number;
}

/** An experiment that could be a side of a diff. */
type Candidate = Pick<Experiment, 'id' | 'last_us'>;

/** What a route under /v1/view answers: one of these. */
interface ViewAnswer {
    picture?: PictureData;
    charts?: ChartsData;
    empty?: Emptiness;
}

/** The side that has no samples, and how many captures it has all the same. */
interface Emptiness {
    side: number;
    captures: number;
}

/** What /v1/changes answers. */
interface ChangesAnswer {
    searching: boolean;
    searched_us: number | null;
    changes: LastingChange[];
}

interface LastingChange {
    service: string;
    name: string;
    time_us: number;
    delta: number;
    /** What follows the name in a sentence. */
    text: string;
    /** The selectors of its diff. */
    before: string;
    after: string;
    needs_focus: boolean;
}

/** Asks the question that is shown again, with some of it changed. */
type Ask = (change: Partial<Question>) => void;

/** One line of a menu. */
type Choice = [value: string, text: string, group?: string];
