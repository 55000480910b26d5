// An array's name and shape, and where its elements lie among the sectors and the banks.

import { page } from "./data.js";
import { count } from "./dom.js";
import { WARP, arrayOf, isRequest, reaches, stepsOf } from "./trace.js";

/** @import {Launch, TracedArray} from "./data.js" */
/** @import {Cell} from "./trace.js" */

export const SECTOR = 32;
export const BANKS = 32;
/** The bytes that a bank delivers in a pass. */
export const WORD = 4;

/** @param {TracedArray} array */
export function lengthOf(array) {
    return Math.ceil(array.bytes / array.element);
}

/** @param {TracedArray} array */
export function arrayName(array) {
    return array.name || "(unnamed)";
}

/**
 * As in "32 × 33 elements of 4 bytes".
 * @param {TracedArray} array
 */
export function extentOf(array) {
    const length = lengthOf(array);
    const sides = array.columns ? [Math.ceil(length / array.columns), array.columns] : array.dimensions;
    const elements = sides.length ? `${sides.join(" × ")} elements` : count(length, "element");
    return `${elements} of ${count(array.element, "byte")}`;
}

/**
 * An element as the source would name it.
 * @param {Cell} cell
 */
export function cellName({ array, index }) {
    const subscripts = [];
    let rest = index;
    for (const side of array.dimensions.slice(1).reverse()) {
        subscripts.unshift(((rest % side) + side) % side);
        rest = Math.floor(rest / side);
    }
    return arrayName(array) + [rest, ...subscripts].map((it) => `[${it}]`).join("");
}

/**
 * @param {TracedArray} array
 * @param {number} byte
 * @returns {Cell}
 */
export function cellAt(array, byte) {
    return { array, index: Math.floor(byte / array.element) };
}

/**
 * @param {TracedArray} array
 * @param {number} byte
 */
export function bankOf(array, byte) {
    return Math.floor((byte + array.skew) / WORD) % BANKS;
}

/** @param {Cell} cell */
export function isInside({ array, index }) {
    return index >= 0 && index < lengthOf(array);
}

/**
 * As in "in bank 5".
 * @param {Cell} cell
 */
export function whereabouts({ array, index }) {
    const byte = index * array.element;
    if (!isInside({ array, index })) return "outside the array";
    if (array.memory === "shared") return `in bank ${bankOf(array, byte)}`;
    return array.memory === "global" ? `in sector ${Math.floor(byte / SECTOR)}` : `in ${array.memory} memory`;
}

/**
 * How many elements to draw in a row. A flat shared array gets a column for each bank.
 * @param {TracedArray} array
 * @param {Launch} launch
 */
export function rowLength(array, launch) {
    const known = array.columns ?? array.dimensions.at(-1);
    if (known) return known;
    if (array.memory === "shared") return Math.ceil((BANKS * WORD) / array.element);
    // A stage says which of its arrays are matrices. A whole program does not.
    const guess = page.input ? undefined : guessRowLength(array, launch);
    return guess ?? (lengthOf(array) > 1024 ? 64 : 32);
}

/**
 * In a two-dimensional block, a step along y, along x or to the next request often is a row.
 * @param {TracedArray} array
 * @param {Launch} launch
 */
function guessRowLength(array, launch) {
    const [width, height] = launch.shape.block;
    if (height === 1 || !launch.blocks.length) return undefined;
    const steps = stepsOf(launch, launch.blocks[0]);
    const requests = steps.filter(isRequest).filter((it) => arrayOf(it) === array);
    const element = (/** @type {number} */ thread, turn = 0) => {
        const request = requests.filter((it) => it.warp === Math.floor(thread / WARP))[turn];
        return (request && reaches(request).find((it) => it.lane === thread % WARP)?.first) ?? NaN;
    };
    const strides = [element(width), element(1), element(0, 1)].map((it) => it - element(0));
    return strides.find((it) => it >= 8 && lengthOf(array) % it === 0);
}
