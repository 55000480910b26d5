// Which elements of an array the present choice marks, from the whole block down to one request.

import { SECTOR } from "./arrays.js";
import { excessOf } from "./cost.js";
import { chosenScene } from "./findings.js";
import { arrayOf, isRequest, reaches } from "./trace.js";
import { operands, phaseSteps, view } from "./view.js";

/** @import {TracedArray, Verb} from "./data.js" */
/** @import {Request} from "./trace.js" */

/**
 * @typedef {object} Marks
 * @property {Map<number, Verb>} block What the block does to each element between the chosen barriers.
 * @property {Map<number, Verb>} warp What the warp does on the chosen line.
 * @property {Request | undefined} request
 * @property {Map<number, number[]>} lanes The lanes of that request at each element.
 * @property {Set<number>} sectors The sectors that it moves, if it moves more than it needs.
 * @property {number | undefined} chosen
 * @property {number | undefined} blamed The element of the chosen finding.
 */

/**
 * @param {Request[]} requests
 * @param {(index: number, verb: Verb, lane: number) => void} visit
 */
function eachElement(requests, visit) {
    for (const request of requests) {
        for (const { lane, first, last } of reaches(request)) {
            for (let index = first; index <= last; index++) visit(index, request.touch.verb, lane);
        }
    }
}

/**
 * An element that is both read and written counts as written.
 * @param {Request[]} requests
 */
function verbsByElement(requests) {
    /** @type {Map<number, Verb>} */
    const verbs = new Map();
    eachElement(requests, (index, verb) => (verb === "reads" && verbs.has(index)) || verbs.set(index, verb));
    return verbs;
}

/** @type {WeakMap<TracedArray, {block: unknown, phase: number, verbs: Map<number, Verb>}>} */
const blockMarks = new WeakMap();

/**
 * @param {TracedArray} array
 * @returns {Marks}
 */
export function marksOn(array) {
    const { block, phase, cell } = view;
    let known = blockMarks.get(array);
    if (!known || known.block !== block || known.phase !== phase) {
        const requests = phaseSteps().filter(isRequest);
        known = { block, phase, verbs: verbsByElement(requests.filter((it) => arrayOf(it) === array)) };
        blockMarks.set(array, known);
    }
    const own = operands().filter((it) => arrayOf(it.request) === array);
    const request = (own.find((it) => it.isChosen) ?? own.at(0))?.request;
    /** @type {Map<number, number[]>} */
    const lanes = new Map();
    eachElement(request ? [request] : [], (index, _, lane) => lanes.set(index, [...(lanes.get(index) ?? []), lane]));
    const isWasteful = request && array.memory === "global" && excessOf(request) > 1;
    const blamed = chosenScene()?.cell;
    return {
        block: known.verbs,
        warp: verbsByElement(own.flatMap((it) => it.requests)),
        request,
        lanes,
        sectors: new Set(isWasteful ? reaches(request).map((it) => Math.floor(it.byte / SECTOR)) : []),
        chosen: cell?.array === array ? cell.index : undefined,
        blamed: blamed?.array.id === array.id ? blamed.index : undefined,
    };
}
