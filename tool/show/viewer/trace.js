// Reading a launch's trace: its steps, its threads, and who touched an element.

import { lineOf, page } from "./data.js";
import { range } from "./dom.js";

/** @import {Block, Launch, Touch, TracedArray} from "./data.js" */

/**
 * Some lanes of a warp run a line. The `phase` is the number of barriers behind them.
 * @typedef {object} Step
 * @property {Launch} launch
 * @property {Block} block
 * @property {number} warp
 * @property {number} phase
 * @property {string} line
 * @property {number} lanes A bit for each.
 * @property {Touch | null} touch
 * @property {number} start
 */

/** @typedef {Step & {touch: Touch}} Request A step that goes to memory. */
/** @typedef {{array: TracedArray, index: number}} Cell An element, which may lie outside its array. */

export const WARP = 32;

/** @type {WeakMap<Block, Step[]>} */
const unpacked = new WeakMap();

/**
 * A block's steps, in the order in which the simulator took them.
 * @param {Launch} launch
 * @param {Block} block
 */
export function stepsOf(launch, block) {
    let steps = unpacked.get(block);
    if (!steps) {
        const lines = launch.sites.map(lineOf);
        steps = block.runs.flatMap(([warp, phase, packed]) =>
            packed.map(([form, start]) => {
                const { site, lanes, touch } = launch.forms[form];
                return { launch, block, warp, phase, line: lines[site], lanes, touch, start };
            }),
        );
        unpacked.set(block, steps);
    }
    return steps;
}

/** @param {Launch} launch */
export function allSteps(launch) {
    return launch.blocks.flatMap((block) => stepsOf(launch, block));
}

/**
 * @param {Step} step
 * @returns {step is Request}
 */
export function isRequest(step) {
    return step.touch !== null;
}

/** @param {Request} request */
export function arrayOf(request) {
    return request.launch.arrays[request.touch.array];
}

/**
 * What a line does to one array, such as reading `a`. A loop makes several requests for it.
 * @param {Request} request
 */
export function operandOf(request) {
    return `${request.touch.verb} ${request.touch.array}`;
}

/**
 * @param {number} mask
 * @param {number} lane
 */
export function hasLane(mask, lane) {
    return (mask >>> lane) % 2 === 1;
}

/** @param {number} mask */
export function lanesIn(mask) {
    return range(WARP).filter((lane) => hasLane(mask, lane));
}

/**
 * Each lane that takes part, its first byte, and the first and last element that it touches.
 * @param {Request} request
 */
export function reaches(request) {
    const { element } = arrayOf(request);
    return lanesIn(request.lanes).map((lane, i) => {
        const byte = request.start + request.touch.offsets[i];
        const last = Math.floor((byte + request.touch.bytes - 1) / element);
        return { lane, byte, first: Math.floor(byte / element), last };
    });
}

/**
 * The lanes of a request that touch an element of its array.
 * @param {Request} request
 * @param {number} index
 */
export function lanesAt(request, index) {
    const { element } = arrayOf(request);
    const { offsets, bytes } = request.touch;
    const byte = index * element - request.start;
    if (!offsets.some((offset) => offset < byte + element && byte < offset + bytes)) return [];
    const touching = reaches(request).filter((it) => it.first <= index && index <= it.last);
    return touching.map((it) => it.lane);
}

/**
 * Every request for an element. Each block has a shared array of its own, so only `block` counts for that.
 * @param {Cell} cell
 * @param {Launch} launch
 * @param {Block | undefined} block
 */
export function requestsFor({ array, index }, launch, block) {
    const isShared = array.memory === "shared";
    const steps = isShared ? (block ? stepsOf(launch, block) : []) : page.launches.flatMap(allSteps);
    const requests = steps.filter(isRequest).filter((it) => arrayOf(it).id === array.id);
    const place = (/** @type {Request} */ it) => Math.floor((index * array.element) / arrayOf(it).element);
    return requests.map((it) => ({ request: it, lanes: lanesAt(it, place(it)) })).filter((it) => it.lanes.length);
}

const requestLines = new Map(
    page.launches.map((launch) => {
        const sites = new Set(launch.forms.filter((it) => it.touch).map((it) => launch.sites[it.site]));
        return [launch, new Set([...sites].map(lineOf))];
    }),
);

/**
 * Whether any warp of the launch goes to memory on a line.
 * @param {Launch} launch
 * @param {string} line
 */
export function hasRequests(launch, line) {
    return requestLines.get(launch)?.has(line) ?? false;
}

/**
 * The lanes that take `some` of one warp's steps on a line, and those that take `all`.
 *
 * The compiler moves a line's arithmetic across branches. So on a line with requests only these
 * count, and if a few of the lanes come back to finish another line, that is no second run of it.
 * @param {Step[]} steps
 */
export function laneUse(steps) {
    const isMemory = steps.length > 0 && hasRequests(steps[0].launch, steps[0].line);
    const masks = (isMemory ? steps.filter(isRequest) : steps).map((it) => it.lanes);
    const some = masks.reduce((a, b) => a | b, 0);
    const isOnce = !isMemory && masks.length === 2 && (masks[0] | 0) === some;
    return { some, all: isOnce ? some : masks.reduce((a, b) => a & b, some) };
}

/** @param {number[]} sides */
export function volume(sides) {
    return sides.reduce((a, b) => a * b, 1);
}

/** @param {Launch} launch */
export function warpsOf(launch) {
    return Math.ceil(volume(launch.shape.block) / WARP);
}

/**
 * How many lanes a warp has. The last of a block may be short.
 * @param {Launch} launch
 * @param {number} warp
 */
export function widthOf(launch, warp) {
    return Math.min(WARP, volume(launch.shape.block) - warp * WARP);
}

/**
 * A thread's or a block's index, with as many coordinates as findings give it.
 * @param {Launch} launch
 * @param {"grid" | "block"} within
 * @param {number} index
 */
export function coordinates({ shape }, within, index) {
    const axes = [0, 1, 2].findLastIndex((axis) => shape.grid[axis] > 1 || shape.block[axis] > 1) + 1;
    const [width, height] = shape[within];
    const all = [index % width, Math.floor(index / width) % height, Math.floor(index / width / height)];
    return axes > 1 ? `(${all.slice(0, axes).join(", ")})` : String(index);
}

/**
 * As in "thread (5, 0) of block (1, 0)".
 * @param {Launch} launch
 * @param {number} block
 * @param {number} thread
 */
export function threadName(launch, block, thread) {
    return `thread ${coordinates(launch, "block", thread)} of block ${coordinates(launch, "grid", block)}`;
}

/**
 * As in "transpose<<<(2, 2), (32, 8)>>>".
 * @param {Launch} launch
 */
export function launchName({ kernel, shape }) {
    const size = (/** @type {number[]} */ sides) => {
        const axes = sides.findLastIndex((side) => side > 1) + 1;
        return axes > 1 ? `(${sides.slice(0, axes).join(", ")})` : sides[0];
    };
    return `${kernel}<<<${size(shape.grid)}, ${size(shape.block)}>>>`;
}
