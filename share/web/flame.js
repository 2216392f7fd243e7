// A flame graph that answers to the pointer and the keyboard. Its canvas is only as large as what
// can be seen, and stays in place while the rows scroll.
/* global make, ROW, layOut, paintRow */
/* exported Flame */
'use strict';

class Flame {
    /**
     * @param {Scene} scene @param {string} label @param {Tree} tree
     * @param {boolean} upward whether the root is at the bottom
     */
    constructor(scene, label, tree, upward) {
        this.scene = scene;
        this.tree = tree;
        this.upward = upward;
        this.zoomed = tree.root;
        /** @type {PathNode | null} */
        this.marked = null;
        /** @type {Box[][]} */
        this.rows = [];
        this.height = 0;
        this.onZoom = () => {};
        this.canvas = make('canvas');
        this.sheet = make('div', {}, this.canvas);
        this.element = make(
            'div',
            { class: 'pm-flame', tabindex: '0', role: 'application', 'aria-label': label },
            this.sheet,
        );
        this.canvas.addEventListener('pointermove', (event) => this.point(event));
        this.canvas.addEventListener('pointerleave', () => this.unmark());
        this.canvas.addEventListener('click', (event) => {
            const node = this.point(event);
            if (node) this.zoom(node);
        });
        this.element.addEventListener('keydown', (event) => this.press(event));
        this.element.addEventListener('keyup', ({ key }) => {
            if (key === 'Tab') this.mark(this.zoomed); // shows where the focus is
        });
        this.element.addEventListener('blur', () => this.unmark());
        this.element.addEventListener('scroll', () => this.paint());
        // Laying out changes the size, which an observer must not do while it is being told.
        new ResizeObserver(() => requestAnimationFrame(() => this.update())).observe(this.element);
    }

    /** @param {Tree} tree @param {boolean} upward */
    show(tree, upward) {
        this.tree = tree;
        this.upward = upward;
        this.height = 0;
        this.unmark();
        this.zoom(tree.root);
        this.reveal(0);
    }

    /** @param {PathNode} node */
    zoom(node) {
        this.zoomed = node;
        this.update();
        this.onZoom();
    }

    update() {
        const { element, canvas } = this;
        if (!element.clientWidth) return;
        const fromBottom = Math.max(this.height - element.scrollTop - element.clientHeight, 0);
        this.rows = layOut(this.tree, this.zoomed, element.clientWidth);
        // It does not shrink on a zoom, so that the frame under the pointer stays there.
        this.height = Math.max(this.height, this.rows.length * ROW);
        this.sheet.style.height = `${this.height}px`;
        canvas.style.height = '0';
        canvas.style.height = `${element.clientHeight}px`;
        if (this.upward) element.scrollTop = this.height - element.clientHeight - fromBottom;
        this.paint();
    }

    /** Where a row is on the canvas. @param {number} depth */
    topOf(depth) {
        return (this.upward ? this.height - (depth + 1) * ROW : depth * ROW) - this.element.scrollTop;
    }

    paint() {
        const { canvas, zoomed, marked } = this;
        const { clientWidth, clientHeight } = this.element;
        canvas.width = Math.round(clientWidth * devicePixelRatio);
        canvas.height = Math.round(clientHeight * devicePixelRatio);
        const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.font = `12px ${getComputedStyle(canvas).getPropertyValue('--mono')}`;
        const view = { zoomed, marked, letterWidth: pen.measureText('m').width };
        this.rows.forEach((row, depth) => {
            const y = this.topOf(depth);
            if (y > -ROW && y < clientHeight) paintRow(pen, this.scene, row, y, view);
        });
    }

    /** @param {PathNode | null} node */
    mark(node) {
        if (node === this.marked) return;
        this.marked = node;
        this.paint();
    }

    unmark() {
        this.mark(null);
        this.scene.tooltip.hide();
    }

    /** @param {MouseEvent} event */
    point({ offsetX, offsetY, clientX, clientY }) {
        const y = offsetY + this.element.scrollTop;
        const row = this.rows[Math.floor((this.upward ? this.height - 1 - y : y) / ROW)];
        const box = row?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
        const node = box?.node ?? null;
        this.canvas.style.cursor = node ? 'pointer' : '';
        this.mark(node);
        if (node) this.scene.tooltip.show(this.tree, node, clientX, clientY);
        else if (box) this.scene.tooltip.say('Frames too thin to draw', clientX, clientY);
        else this.scene.tooltip.hide();
        return node;
    }

    /** @param {number} depth */
    reveal(depth) {
        const top = this.topOf(depth);
        this.element.scrollTop += Math.min(top, 0) + Math.max(top + ROW - this.element.clientHeight, 0);
    }

    /**
     * Where a key leads from `node`: to itself at an edge, and nowhere if it is no key for moving.
     * @param {PathNode} node @param {string} key
     */
    neighbour(node, key) {
        const shown = (/** @type {number} */ depth) =>
            (this.rows[depth] ?? []).flatMap((box) => box.node ?? []);
        if (key === 'ArrowLeft' || key === 'ArrowRight') {
            const row = shown(node.depth);
            return row[row.indexOf(node) + (key === 'ArrowLeft' ? -1 : 1)] ?? node;
        }
        if (key === (this.upward ? 'ArrowDown' : 'ArrowUp')) return node.parent ?? node;
        if (key === (this.upward ? 'ArrowUp' : 'ArrowDown')) {
            const children = shown(node.depth + 1).filter((child) => child.parent === node);
            return children.sort((a, b) => b.weight - a.weight)[0] ?? node;
        }
        if (key === 'End') return shown(this.rows.length - 1)[0] ?? shown(this.rows.length - 2)[0];
        return key === 'Home' ? this.tree.root : null;
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.ctrlKey || event.metaKey || event.altKey) return;
        const from = this.marked ?? this.zoomed;
        if (event.key === 'Escape') {
            this.unmark();
            this.zoom(this.tree.root);
            return;
        }
        const node = event.key === 'Enter' ? from : this.neighbour(from, event.key);
        if (!node) return;
        event.preventDefault();
        if (event.key === 'Enter') this.zoom(node);
        this.reveal(node.depth);
        this.mark(node);
        const { left, top } = this.element.getBoundingClientRect();
        const x = this.rows[node.depth].find((box) => box.node === node)?.x ?? 0;
        this.scene.tooltip.show(this.tree, node, left + x, top + this.topOf(node.depth) + ROW / 2);
    }
}
