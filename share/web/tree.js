// Call trees over the stacks. A node gets its children when they are first asked for, so a tree
// costs only as much as is looked at.
/* exported wholeTree, functionTrees, changeOf */
'use strict';

/**
 * @param {Stacks} stacks @param {PathNode | null} parent @param {number} name
 * @param {number[]} members
 * @returns {PathNode}
 */
function makeNode(stacks, parent, name, members) {
    const samples = [0, 0];
    const objects = [0, 0];
    const values = [0, 0];
    for (const stack of members) {
        samples[stacks.side[stack]] += stacks.samples[stack];
        objects[stacks.side[stack]] += stacks.objects[stack] ?? 0;
        values[stacks.side[stack]] += stacks.values[stack];
    }
    const depth = parent ? parent.depth + 1 : 0;
    const weight = values[0] + values[1];
    return { name, depth, parent, members, samples, values, objects, weight, test: null, children: null };
}

/**
 * @param {string[]} names @param {Stacks} stacks @param {PathNode} node
 * @param {(stack: number, depth: number) => number} nameAfter gives -1 where a stack ends
 */
function splitNode(names, stacks, node, nameAfter) {
    /** @type {Map<number, number[]>} */
    const groups = new Map();
    for (const stack of node.members) {
        const name = nameAfter(stack, node.depth);
        const group = groups.get(name);
        if (group) group.push(stack);
        else if (name >= 0) groups.set(name, [stack]);
    }
    return Array.from(groups, ([name, members]) => makeNode(stacks, node, name, members)).sort(
        (a, b) => (names[a.name] < names[b.name] ? -1 : 1),
    );
}

/** @param {(number | null)[]} list @param {number} stackCount */
function indexTests(list, stackCount) {
    /** @type {Map<number, number>} */
    const places = new Map();
    for (let at = 0; at < list.length; at += 4)
        places.set(Number(list[at + 1]) * stackCount + Number(list[at]), at);
    return (/** @type {PathNode} */ { depth, members, samples, parent }) => {
        const at = places.get(depth * stackCount + members[0]);
        if (at !== undefined) return /** @type {Test} */ (list.slice(at + 2, at + 4));
        return parent?.samples.every((count, side) => count === samples[side]) ? parent.test : null;
    };
}

/** @param {PictureData} data @param {Stacks} stacks @param {boolean} inverted @returns {Tree} */
function wholeTree(data, stacks, inverted) {
    const { frames, start, length, grouped } = stacks;
    /** @param {number} stack @param {number} depth */
    function nameAfter(stack, depth) {
        if (depth >= length[stack]) return -1;
        if (!inverted || depth < grouped[stack]) return frames[start[stack] + depth];
        return frames[start[stack] + length[stack] - 1 - depth + grouped[stack]];
    }
    const testOf = indexTests(data.paths?.[inverted ? 'inverted' : 'plain'] ?? [], stacks.count);
    const root = makeNode(stacks, null, -1, Array.from(start.keys()));
    root.test = testOf(root);
    return {
        root,
        untested: 'too little data to test',
        childrenOf(node) {
            if (!node.children) {
                node.children = splitNode(data.names, stacks, node, nameAfter);
                for (const child of node.children) child.test = testOf(child);
            }
            return node.children;
        },
    };
}

/**
 * A function's callers and its callees. A stack is cut at its outermost call of the function, so
 * recursion counts once.
 * @param {PictureData} data @param {Stacks} stacks @param {number} name
 * @returns {Tree[]}
 */
function functionTrees(data, stacks, name) {
    const { count, frames, start, length, grouped } = stacks;
    const cut = new Int32Array(count);
    /** @type {number[]} */
    const members = [];
    for (let stack = 0; stack < count; stack++) {
        let at = grouped[stack];
        while (at < length[stack] && frames[start[stack] + at] !== name) at++;
        cut[stack] = at;
        if (at < length[stack]) members.push(stack);
    }
    return [-1, 1].map((step) => {
        /** @param {number} stack @param {number} depth */
        function nameAfter(stack, depth) {
            const at = cut[stack] + step * (depth + 1);
            return at >= 0 && at < length[stack] ? frames[start[stack] + at] : -1;
        }
        return {
            root: makeNode(stacks, null, name, members),
            untested: 'merged paths are not tested',
            childrenOf: (node) => (node.children ??= splitNode(data.names, stacks, node, nameAfter)),
        };
    });
}

/** @param {PathNode} node @returns {Change} */
function changeOf({ values, test }) {
    return [values[0], values[1], test?.[0] ?? null, test?.[1] ?? 0];
}
