/** What pm_picture_to_json makes, and renderPicture draws. */
interface PictureData {
    title: string;
    kind: string;
    inverted: boolean;
    /** Of all values: a share is a fraction of 1. */
    unit: 'share' | 'threads' | 'bytes' | 'seconds_per_request' | 'seconds_per_run';
    /** For CPU time: the verdict's unit, as what seconds are multiplied by and what then follows them. */
    time_unit?: [scale: number, suffix: string];
    /** The time range that was asked for, in words. */
    period?: string;
    /** All the live bytes of a heap profile, of which `functions` has shares. */
    bytes?: number;
    /** Of a profile's largest functions, in a page. */
    lines?: LinesData[];
    /** Of heaps: each stack's live objects, shown in place of its samples; 0 if not known. */
    objects?: number[];
    /** What each side rests on, in words. A profile has one side, and a diff two. */
    sides: string[];
    /** Everything else refers to a name by its place here. */
    names: string[];
    stacks: {
        /**
         * LEB128 numbers in base64. For each stack: its side, plus 2 if its root is a group; its
         * length; how many frames it shares with the stack before; and its other frames' names.
         */
        packed: string;
        /** The lengths of the stacks that have frames of their own, added up. */
        frames: number;
        samples: number[];
        values: number[];
    };
    /**
     * A diff's tested paths, four numbers for each: the first stack that has the path, the path's
     * length, and a Test. A path with all of its parent's samples has its parent's test.
     */
    paths?: { plain: (number | null)[]; inverted: (number | null)[] };
    diff?: Comparison;
    functions?: FunctionRow[];
}

interface Comparison {
    sources: string[];
    verdict: string[];
    /** How many sentences of the verdict give the cost. */
    opening: number;
    /** The function that each of the next sentences starts with. Empty if none is to blame. */
    causes: [name: number, grew: boolean][];
    legend: string;
    warnings: string[];
    notes: string[];
    heap: [title: string, bytes: Change][];
}

/** Half the width of the 95% interval; and 0 for untested, 1 for noise, 2 for significant. */
type Test = [margin: number | null, outcome: number];
type Change = [a: number, b: number, ...Test];
type FunctionRow = [name: number, total: Change | [number], self: Change | [number]];

/** Unpacked. A stack's frames are `length` from `start`, root first. */
interface Stacks {
    count: number;
    frames: Int32Array;
    start: Int32Array;
    length: Int32Array;
    side: Uint8Array;
    grouped: Uint8Array;
    samples: number[];
    values: number[];
    objects: number[];
}

interface PathNode {
    /** -1 for the root of all stacks. */
    name: number;
    depth: number;
    parent: PathNode | null;
    /** The stacks that have this path, in order. */
    members: number[];
    samples: number[];
    values: number[];
    objects: number[];
    /** Both sides' values together, which is what a width shows. */
    weight: number;
    test: Test | null;
    children: PathNode[] | null;
}

interface Tree {
    root: PathNode;
    childrenOf(node: PathNode): PathNode[];
    /** Why a path has no test. */
    untested: string;
}

/** A frame on the screen; or, with no node, a run of frames that are each too thin to draw. */
interface Box {
    node: PathNode | null;
    x: number;
    width: number;
}

/** What the parts of one picture share. */
interface Scene {
    data: PictureData;
    /** For each name, whether the search finds it; null if there is no search. */
    matches: Uint8Array | null;
    /** The colour of a class of palette.css. */
    colour(name: string): string;
    tooltip: {
        show(tree: Tree, node: PathNode, x: number, y: number): void;
        say(text: string, x: number, y: number): void;
        hide(): void;
    };
}

/** How the reader has arranged a picture. */
interface PictureView {
    search: string;
    inverted: boolean;
    /** The names on the way to the frame that is zoomed to. */
    zoom: string[];
    /** The function whose callers and callees are shown, or ''. */
    chosen: string;
}

interface ShownPicture {
    focus(): void;
    restore(view: PictureView): void;
    /** Acts on a key that was pressed outside the picture. */
    press(event: KeyboardEvent): void;
    /** Removes the picture and its listeners. */
    destroy(): void;
}

/** What pm_lines_to_json makes: one function in one file and build. Shares are of the whole profile. */
interface LinesData {
    name: number;
    file: string;
    build_id: string | null;
    /** Where its source was found. */
    source_file: string | null;
    total: number;
    lines: { line: number | null; total: number; self: number; source: string | null }[];
}

/** What pm_charts_to_json makes, and renderCharts draws. */
interface ChartsData {
    title: string;
    /** Sentences under the title, and at the foot. */
    summary: string[];
    notes: string[];
    charts: ChartData[];
}

interface ChartData {
    title: string;
    subtitle: string;
    /** Series are piled up, the first at the bottom. One with no point at a time adds nothing. */
    stacked: boolean;
    /** If set, values are cores, each over a step of this length around its time. */
    step_us?: number;
    series: SeriesData[];
}

interface SeriesData {
    name: string;
    /** Said of it in the legend, as a warning if `flagged`. */
    remark: string;
    flagged: boolean;
    /** Unix microseconds, in order; and the bytes or cores at each. */
    times: number[];
    values: number[];
}

/** How the reader has arranged the charts. */
interface ChartsView {
    /** Each is a chart's title, a colon, a space and a series' name. */
    hidden: string[];
    /** The titles of the charts that do not start from zero. */
    fitted: string[];
}

interface ShownCharts {
    restore(view: ChartsView): void;
    /** Removes the charts and their listeners. */
    destroy(): void;
}

/** What pm_trace_write_html makes, and renderTrace draws. */
interface TraceData {
    levels: ChartsData;
    tables: SiteTableData[];
    picture: PictureData;
    histograms: HistogramData[];
}

/** The largest sites of one class. */
interface SiteTableData {
    title: string;
    rows: [name: string, figures: string, stack: string][];
}

interface HistogramData {
    title: string;
    /** `share` is of the longest bar. */
    bars: [label: string, calls: string, bytes: string, share: number][];
}

/** A place on an axis, and its label. */
type Tick = [value: number, label: string];
