// An array as a picture that scrolls and zooms, and in which an element can be chosen.

import { arrayName, cellName, isInside, lengthOf, whereabouts } from "./arrays.js";
import { clamp, html, onKeys } from "./dom.js";
import { GUTTER, drawArray } from "./ink.js";
import { change } from "./view.js";

/** @import {TracedArray} from "./data.js" */
/** @import {Marks} from "./marks.js" */

const SIZES = [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 22, 28];
/** The sizes that a picture takes by itself. */
const FITTING = { least: 4, most: 18 };
const MOST_HEIGHT = 360;
/** Browsers cannot lay out an element much taller than this, so a longer array scrolls faster. */
const MOST_SCROLLED = 4e6;
/** Room for a ring around an element at the edge. */
const RIM = 8;
/** A finding's element is drawn if it is no more rows than this past the end. */
const MOST_ROWS_PAST = 4;

export class ArrayMap {
    /**
     * @param {TracedArray} array
     * @param {number} columns
     */
    constructor(array, columns) {
        this.array = array;
        this.columns = columns;
        /** @type {number | undefined} The size that the user has zoomed to. */
        this.zoomed = undefined;
        /** @type {Marks | undefined} */
        this.marks = undefined;
        this.canvas = html("canvas", {
            click: (event) => this.choose(this.indexAt(event)),
            mousemove: (event) => this.describe(this.indexAt(event)),
        });
        this.extent = html("div", {}, this.canvas);
        this.element = html(
            "div",
            {
                class: "map",
                tabindex: 0,
                role: "application",
                "aria-label": `The elements of ${arrayName(array)}. The arrows choose one.`,
                scroll: () => this.draw(),
                keydown: onKeys({
                    ArrowLeft: () => this.move(-1),
                    ArrowRight: () => this.move(1),
                    ArrowUp: () => this.move(-this.columns),
                    ArrowDown: () => this.move(this.columns),
                    "+": () => this.zoom(1),
                    "-": () => this.zoom(-1),
                }),
            },
            this.extent,
        );
    }

    /** The side of an element, in pixels. */
    get size() {
        const columns = Math.min(this.columns, lengthOf(this.array) + 1);
        const room = clamp((this.element.offsetWidth - GUTTER.left - RIM) / columns, FITTING.least, FITTING.most);
        return this.zoomed ?? SIZES.findLast((it) => it <= room) ?? FITTING.least;
    }

    /** The height of the whole picture. */
    get height() {
        const rows = Math.ceil(lengthOf(this.array) / this.columns);
        const blamed = Math.floor((this.marks?.blamed ?? 0) / this.columns) + 1;
        return GUTTER.top + (blamed > rows && blamed <= rows + MOST_ROWS_PAST ? blamed : rows) * this.size + RIM;
    }

    /** The pixels of the picture for each pixel that is scrolled. */
    get gearing() {
        return this.height > MOST_SCROLLED ? (this.height - MOST_HEIGHT) / (MOST_SCROLLED - MOST_HEIGHT) : 1;
    }

    /** @param {Marks} marks */
    show(marks) {
        const before = this.marks;
        this.marks = marks;
        this.layOut();
        if (marks.chosen !== undefined && marks.chosen !== before?.chosen) this.reveal(marks.chosen);
        else if (marks.request !== before?.request || !before) this.reveal(this.focus);
        this.draw();
    }

    /** The element that matters most. */
    get focus() {
        const { chosen, lanes, block } = this.marks ?? {};
        return lanes?.keys().next().value ?? chosen ?? block?.keys().next().value ?? 0;
    }

    layOut() {
        this.extent.style.width = `${GUTTER.left + Math.min(this.columns, Math.max(lengthOf(this.array), (this.marks?.blamed ?? 0) + 1)) * this.size + RIM}px`;
        this.extent.style.height = `${Math.min(this.height, MOST_SCROLLED)}px`;
        this.element.style.maxHeight = `${MOST_HEIGHT}px`;
    }

    draw() {
        const { clientWidth, clientHeight, scrollLeft, scrollTop } = this.element;
        const [left, top] = [Math.round(scrollLeft), Math.round(scrollTop * this.gearing)];
        const [width, height] = [Math.min(clientWidth, this.extent.offsetWidth), clientHeight];
        if (this.marks)
            drawArray(this.canvas, this.array, this.marks, {
                columns: this.columns,
                size: this.size,
                left,
                top,
                width,
                height,
            });
    }

    /** @param {number} index */
    reveal(index) {
        const { element, size, gearing } = this;
        const [x, y] = [(index % this.columns) * size, Math.floor(index / this.columns) * size];
        const [width, height] = [element.clientWidth - GUTTER.left, element.clientHeight - GUTTER.top];
        if (x < element.scrollLeft || x + size > element.scrollLeft + width) element.scrollLeft = x - width / 4;
        const top = element.scrollTop * gearing;
        if (y < top || y + size > top + height) element.scrollTop = (y - height / 4) / gearing;
    }

    /** @param {number} direction */
    zoom(direction) {
        const sizes = SIZES.filter((it) => (direction > 0 ? it >= this.size * 1.4 : it <= this.size / 1.4));
        this.zoomed = sizes.at(direction > 0 ? 0 : -1) ?? this.size;
        this.reshape(this.columns);
    }

    /** @param {number} columns */
    reshape(columns) {
        this.columns = columns;
        this.layOut();
        this.reveal(this.marks?.chosen ?? this.focus);
        this.draw();
    }

    /**
     * The element under the pointer, or -1.
     * @param {MouseEvent} event
     */
    indexAt({ offsetX, offsetY }) {
        const column = Math.floor((offsetX - GUTTER.left + this.element.scrollLeft) / this.size);
        const row = Math.floor((offsetY - GUTTER.top + this.element.scrollTop * this.gearing) / this.size);
        return offsetX < GUTTER.left || offsetY < GUTTER.top || column >= this.columns
            ? -1
            : row * this.columns + column;
    }

    /** @param {number} index */
    has(index) {
        return isInside({ array: this.array, index });
    }

    /** @param {number} index */
    describe(index) {
        const cell = { array: this.array, index };
        this.canvas.title = this.has(index) ? `${cellName(cell)}, ${whereabouts(cell)}` : "";
    }

    /** @param {number} index */
    choose(index) {
        const lane = this.marks?.lanes.get(index)?.[0] ?? null;
        if (this.has(index)) change({ cell: { array: this.array, index }, lane });
    }

    /** @param {number} step */
    move(step) {
        const chosen = this.marks?.chosen;
        this.choose(
            chosen === undefined || !this.has(chosen) ? clamp(this.focus, 0, lengthOf(this.array) - 1) : chosen + step,
        );
    }
}
