// Drawing the visible part of an array on a canvas.

import { BANKS, SECTOR, WORD, lengthOf } from "./arrays.js";
import { html } from "./dom.js";

/** @import {TracedArray} from "./data.js" */
/** @import {Marks} from "./marks.js" */

/**
 * @typedef {object} Frame
 * @property {number} columns
 * @property {number} size The side of an element, in pixels.
 * @property {number} left How far the picture has been scrolled.
 * @property {number} top
 * @property {number} width
 * @property {number} height
 */

/** The room for the indices, left of the elements and above them. */
export const GUTTER = { left: 38, top: 16 };
/** An element of this size has room for a lane's number. */
const LEGIBLE = 14;
const INKS = /** @type {const} */ (["reads", "writes", "updates", "bad", "text", "muted", "panel", "blank"]);

/** The style sheet's colours as they are in the present theme. A canvas cannot use its variables. */
function palette() {
    const probe = document.body.appendChild(html("span", { hidden: true }));
    const colours = INKS.map((name) => {
        probe.style.color = `var(--${name})`;
        return [name, getComputedStyle(probe).color];
    });
    probe.remove();
    return /** @type {Record<typeof INKS[number], string>} */ (Object.fromEntries(colours));
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {TracedArray} array
 * @param {Marks} marks
 * @param {Frame} frame
 */
export function drawArray(canvas, array, marks, frame) {
    const { columns, size, left, top, width, height } = frame;
    [canvas.width, canvas.height] = [width, height].map((it) => Math.round(it * devicePixelRatio));
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const ink = palette();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.textBaseline = "middle";

    const xOf = (/** @type {number} */ column) => GUTTER.left + column * size - left;
    const yOf = (/** @type {number} */ row) => GUTTER.top + row * size - top;
    const side = size > 5 ? size - 1 : size;
    const [firstColumn, firstRow] = [left, top].map((it) => Math.floor(it / size));
    const rows = Math.ceil(lengthOf(array) / columns);

    /** @type {(colour: string, alpha: number, x: number, y: number, width?: number, height?: number) => void} */
    const paint = (colour, alpha, x, y, width = side, height = side) => {
        [pen.fillStyle, pen.globalAlpha] = [colour, alpha];
        pen.fillRect(x, y, width, height);
    };
    /** @type {(colour: string, alpha: number, x: number, y: number) => void} */
    const slash = (colour, alpha, x, y) => {
        [pen.strokeStyle, pen.globalAlpha, pen.lineWidth] = [colour, alpha, 1];
        pen.beginPath();
        pen.moveTo(x, y + side);
        pen.lineTo(x + side, y);
        pen.stroke();
    };
    /** @type {(colour: string, text: string | number, x: number, y: number, align: CanvasTextAlign) => void} */
    const write = (colour, text, x, y, align) => {
        [pen.fillStyle, pen.globalAlpha, pen.textAlign] = [colour, 1, align];
        pen.fillText(String(text), x, y, align === "center" ? side - 1 : GUTTER.left - 4);
    };

    /** @type {(index: number, x: number, y: number) => void} */
    const element = (index, x, y) => {
        const [lanes, verb] = [marks.lanes.get(index), marks.warp.get(index) ?? marks.block.get(index)];
        const byte = index * array.element;
        if (lanes && marks.request) {
            paint(ink[marks.request.touch.verb], 1, x, y);
            if (size >= LEGIBLE)
                write(
                    ink.panel,
                    lanes.length > 1 ? `×${lanes.length}` : lanes[0],
                    x + side / 2,
                    y + side / 2 + 0.5,
                    "center",
                );
        } else if (marks.sectors.has(Math.floor(byte / SECTOR))) {
            paint(ink.bad, 0.16, x, y);
            slash(ink.bad, 0.9, x, y);
        } else if (verb) {
            paint(ink[verb], marks.warp.has(index) ? 0.45 : 0.17, x, y);
            const dot = Math.max(1, Math.round(size / 5));
            if (verb !== "reads") paint(ink[verb], 0.8, x + (side - dot) / 2, y + (side - dot) / 2, dot, dot);
        } else {
            paint(ink.blank, 1, x, y);
        }
        const period = array.memory === "shared" ? BANKS * WORD : SECTOR;
        if (array.memory !== "local" && array.element < period && (byte + array.skew) % period === 0) {
            paint(ink.text, array.memory === "shared" ? 0.8 : 0.3, x - (size - side), y, 1, size);
        }
    };
    pen.font = `600 ${Math.min(11, size * 0.62)}px system-ui, sans-serif`;
    for (let row = firstRow; row < rows && yOf(row) < height; row++) {
        const end = Math.min(columns, lengthOf(array) - row * columns);
        for (let column = firstColumn; column < end && xOf(column) < width; column++) {
            element(row * columns + column, xOf(column), yOf(row));
        }
    }

    paint(ink.panel, 1, 0, 0, GUTTER.left - 1, height);
    paint(ink.panel, 1, 0, 0, width, GUTTER.top);
    pen.font = "10px system-ui, sans-serif";
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(30 / size)));
    for (
        let column = Math.ceil(left / size / every) * every;
        column < Math.min(columns, lengthOf(array)) && xOf(column) < width;
        column += every
    ) {
        write(ink.muted, column, xOf(column), GUTTER.top / 2, "left");
    }
    for (let row = Math.ceil(top / size / every) * every; row < rows && yOf(row) < height; row += every) {
        const label = array.dimensions.length === 2 ? `[${row}]` : row * columns;
        write(ink.muted, label, GUTTER.left - 5, yOf(row) + size / 2, "right");
    }

    /** @type {(index: number | undefined, draw: (x: number, y: number) => void, colour: string) => void} */
    const ring = (index, draw, colour) => {
        if (index === undefined || index < 0) return;
        pen.beginPath();
        draw(xOf(index % columns) + side / 2, yOf(Math.floor(index / columns)) + side / 2);
        [pen.strokeStyle, pen.globalAlpha, pen.lineWidth] = [ink.panel, 1, 4.5];
        pen.stroke();
        [pen.strokeStyle, pen.lineWidth] = [colour, 2];
        pen.stroke();
    };
    ring(marks.blamed, (x, y) => pen.arc(x, y, Math.max(9, size * 0.7 + 4), 0, 2 * Math.PI), ink.bad);
    ring(marks.chosen, (x, y) => pen.rect(x - side / 2 - 1.5, y - side / 2 - 1.5, side + 3, side + 3), ink.text);
}
