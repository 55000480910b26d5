// What a request costs: the sectors that it moves, or the passes that it takes over the banks.

import { BANKS, SECTOR, WORD, bankOf } from "./arrays.js";
import { count } from "./dom.js";
import { WARP, arrayOf, reaches } from "./trace.js";

/** @import {Request} from "./trace.js" */

/** @typedef {{byte: number, lanes: number[]}} Piece The bytes that one or more lanes ask for. */

/**
 * @typedef {object} Cost
 * @property {string} price As in "4 sectors".
 * @property {number} excess How many times the least that would do.
 * @property {string} reason
 */

/** From this excess on, a request is marked as wasteful. */
export const WASTEFUL = 2;

/**
 * @param {{lane: number, byte: number}[]} lanes
 * @returns {Piece[]}
 */
function piecesFor(lanes) {
    const groups = Map.groupBy(lanes, (it) => it.byte);
    return [...groups].map(([byte, group]) => ({ byte, lanes: group.map((it) => it.lane) }));
}

/**
 * The sectors that a request touches, in their order.
 * @param {Request} request
 */
export function sectorsOf(request) {
    const pieces = piecesFor(reaches(request)).sort((a, b) => a.byte - b.byte);
    return [...Map.groupBy(pieces, (it) => Math.floor(it.byte / SECTOR))];
}

/**
 * The passes that a request takes over shared memory. Wide accesses are served half or a quarter of
 * a warp at a time, so they take several even with no conflict.
 * @param {Request} request
 * @returns {Piece[][]}
 */
export function passesOf(request) {
    const array = arrayOf(request);
    const together = (WARP * WORD) / Math.max(request.touch.bytes, WORD);
    const words = reaches(request).map(({ lane, byte }) => ({ lane, byte: byte - ((byte + array.skew) % WORD) }));
    return [...Map.groupBy(words, (it) => Math.floor(it.lane / together)).values()].flatMap((lanes) => {
        const queues = new Array(BANKS).fill(0);
        return [...Map.groupBy(piecesFor(lanes), (it) => queues[bankOf(array, it.byte)]++).values()];
    });
}

/**
 * @param {Request} request
 * @returns {Cost}
 */
export function costOf(request) {
    const pieces = piecesFor(reaches(request));
    const crowd = Math.max(...pieces.map((it) => it.lanes.length));
    const { memory } = arrayOf(request);
    if (memory === "constant") {
        const reason = "Constant memory serves one address at a time, to all the lanes that want it.";
        return { price: count(pieces.length, "address"), excess: pieces.length, reason };
    }
    const cost = memory === "shared" ? bankCost(request, pieces) : sectorCost(request, pieces);
    if (request.touch.verb !== "updates" || crowd === 1) return cost;
    return {
        price: `${cost.price}, ${crowd} in a queue`,
        excess: Math.max(cost.excess, crowd),
        reason: `${crowd} lanes aim an atomic at the same element, and so they take turns.`,
    };
}

/**
 * @param {Request} request
 * @param {Piece[]} pieces
 * @returns {Cost}
 */
function sectorCost({ touch }, pieces) {
    const used = pieces.length * touch.bytes;
    const least = Math.ceil(used / SECTOR);
    const isDense = Math.max(...touch.offsets) + touch.bytes === used;
    const moved = `The card moves ${count(touch.cost * SECTOR, "byte")}, and the warp uses ${used}.`;
    let reason = `The warp uses ${count(used, "byte")}, and no fewer sectors would do.`;
    if (touch.cost > least && isDense) reason = `${moved} They lie side by side, but begin in the middle of a sector.`;
    else if (touch.cost > least) reason = `${moved} Side by side, they would take ${count(least, "sector")}.`;
    else if (pieces.length === 1 && touch.offsets.length > 1) reason = "All the lanes want the same element.";
    // One sector too many is the price of an edge, and not of a bad pattern.
    const excess = touch.cost === least + 1 ? Math.min(touch.cost / least, 1.25) : touch.cost / least;
    return { price: count(touch.cost, "sector"), excess, reason };
}

/**
 * @param {Request} request
 * @param {Piece[]} pieces
 * @returns {Cost}
 */
function bankCost(request, pieces) {
    const [passes, conflicts] = [passesOf(request).length, request.touch.cost];
    let reason = "No two lanes want different words of one bank, so there is no conflict.";
    if (conflicts) {
        reason = `That is ${count(conflicts, "bank conflict")}: lanes want different words of one bank, and take turns.`;
    } else if (pieces.length === 1 && request.touch.offsets.length > 1) {
        reason = "All the lanes want the very same bytes, which is no conflict.";
    } else if (passes > 1) {
        reason = `There is no conflict. A pass moves ${BANKS * WORD} bytes, and each lane wants ${request.touch.bytes}.`;
    }
    return { price: count(passes, "pass"), excess: passes / Math.max(1, passes - conflicts), reason };
}

/** @type {WeakMap<object, Map<number, number>>} */
const excesses = new WeakMap();

/**
 * The excess alone. It is the same for all requests of a form that begin alike within a sector.
 * @param {Request} request
 */
export function excessOf(request) {
    const known = excesses.get(request.touch) ?? new Map();
    const start = request.start % SECTOR;
    if (!known.has(start)) excesses.set(request.touch, known.set(start, costOf(request).excess));
    return /** @type {number} */ (known.get(start));
}
