// What has been chosen, and the moves from one choice to the next. Every panel draws from this alone.

import { cellAt } from "./arrays.js";
import { excessOf } from "./cost.js";
import { entries, lineOf, page, textOf } from "./data.js";
import { clamp } from "./dom.js";
import { allSteps, arrayOf, isRequest, operandOf, reaches, stepsOf, warpsOf } from "./trace.js";

/** @import {Block, Launch} from "./data.js" */
/** @import {Cell, Request, Step} from "./trace.js" */

/**
 * @typedef {object} View
 * @property {Launch | undefined} launch
 * @property {Block | undefined} block
 * @property {number} phase
 * @property {number} warp
 * @property {string} line
 * @property {string} operand
 * @property {number} turn Which of the operand's requests.
 * @property {number | null} lane
 * @property {Cell | null} cell
 * @property {number | null} finding
 * @property {number | null} entry
 */

/** @type {View} */
export const view = {
    launch: page.launches[0],
    block: page.launches[0]?.blocks[0],
    phase: 0,
    warp: 0,
    line: "",
    operand: "",
    turn: 0,
    lane: null,
    cell: null,
    finding: null,
    entry: null,
};

/** @type {(() => void)[]} */
export const painters = [];

/** @param {Partial<View>} choices */
export function change(choices = {}) {
    if (choices.launch && choices.launch !== view.launch) {
        const number = page.launches.indexOf(choices.launch);
        const entry = entries.findIndex((it) => it.launch === number);
        const array = choices.launch.arrays.find((it) => it.id === view.cell?.array.id);
        view.cell = array && view.cell ? cellAt(array, view.cell.index * view.cell.array.element) : null;
        view.entry = entry < 0 ? null : entry;
    }
    Object.assign(view, { lane: null }, choices);
    painters.forEach((paint) => paint());
}

/** The steps of the chosen block, between the chosen barriers. */
export function phaseSteps() {
    const { launch, block, phase } = view;
    return launch && block ? stepsOf(launch, block).filter((it) => it.phase === phase) : [];
}

/**
 * What the chosen warp does to each array on the chosen line: all its requests, and that of this turn.
 * @returns {{key: string, requests: Request[], request: Request, isChosen: boolean}[]}
 */
export function operands() {
    const steps = phaseSteps().filter((it) => it.warp === view.warp && it.line === view.line);
    // The compiler's order is its own, so reads come first, as the source has them.
    const text = textOf(view.line);
    const place = (/** @type {Request} */ it) =>
        text.indexOf(`${arrayOf(it).name}[`) + (it.touch.verb === "reads" ? 0 : text.length);
    const groups = Map.groupBy(
        steps.filter(isRequest).sort((a, b) => place(a) - place(b)),
        operandOf,
    );
    const chosen = groups.has(view.operand) ? view.operand : [...groups.keys()][0];
    return [...groups].map(([key, requests]) => {
        const request = requests[Math.min(view.turn, requests.length - 1)];
        return { key, requests, request, isChosen: key === chosen };
    });
}

/**
 * The choices that lead to a step.
 * @param {Step} step
 * @returns {Partial<View>}
 */
export function at(step) {
    const { launch, block, phase, warp, line } = step;
    if (!isRequest(step)) return { launch, block, phase, warp, line, turn: 0 };
    const operand = operandOf(step);
    const alike = stepsOf(launch, block).filter((it) => it.phase === phase && it.warp === warp && it.line === line);
    const requests = alike.filter(isRequest).filter((it) => operandOf(it) === operand);
    return { launch, block, phase, warp, line, operand, turn: requests.indexOf(step) };
}

/**
 * The step that has most to teach: the first of the most wasteful requests. Among equals, a read of
 * shared memory goes first, so that a kernel opens on the same line once its conflicts are mended.
 * Next comes the one with the most sectors.
 * @param {Step[]} steps
 * @returns {Step | undefined}
 */
export function mostTelling(steps) {
    const rank = (/** @type {Request} */ it) =>
        (excessOf(it) - 1) * it.touch.offsets.length +
        (arrayOf(it).memory === "shared" && it.touch.verb === "reads" ? 0.1 : 0) +
        it.touch.cost / 1000;
    const requests = steps.filter(isRequest);
    return requests.length ? requests.reduce((best, it) => (rank(it) > rank(best) ? it : best)) : steps[0];
}

/**
 * The choices that lead to a launch's first warp.
 * @param {Launch} launch
 * @returns {Partial<View>}
 */
export function startOf(launch) {
    return { launch, block: launch.blocks[0], phase: 0, warp: 0 };
}

/** @param {Launch} launch */
export function chooseLaunch(launch) {
    const step = mostTelling(allSteps(launch));
    change(step ? at(step) : startOf(launch));
}

/**
 * Goes to the nearest place where the line runs: in this warp if it can, or this block, or this launch.
 * @param {string} line
 */
export function chooseLine(line) {
    const has = (/** @type {Launch} */ launch) => launch.sites.some((site) => lineOf(site) === line);
    const launch = view.launch && has(view.launch) ? view.launch : page.launches.find(has);
    const steps = launch ? allSteps(launch).filter((it) => it.line === line) : [];
    if (!steps.length) {
        const entry = entries.findIndex((it) => lineOf(it.site) === line);
        if (launch && launch !== view.launch) change(startOf(launch));
        change({ line, entry: entry < 0 ? view.entry : entry });
        return;
    }
    // The compiler may work out a line's addresses long before its requests.
    const telling = steps.some(isRequest) ? steps.filter(isRequest) : steps;
    const distance = (/** @type {Step} */ it) =>
        (it.block === view.block ? 0 : 1e9) + Math.abs(it.phase - view.phase) * 2 + (it.warp === view.warp ? 0 : 1);
    const { block, phase, warp } = telling.reduce((best, it) => (distance(it) < distance(best) ? it : best));
    const there = telling.filter((it) => it.block === block && it.phase === phase && it.warp === warp);
    change(at(mostTelling(there) ?? there[0]));
}

/** @param {number} place Among the blocks that were recorded. */
export function chooseBlock(place) {
    const blocks = view.launch?.blocks ?? [];
    const block = blocks[clamp(place, 0, blocks.length - 1)];
    if (block) change({ block, phase: Math.min(view.phase, block.barriers.length) });
}

/** @param {number} warp */
export function chooseWarp(warp) {
    if (view.launch) change({ warp: clamp(warp, 0, warpsOf(view.launch) - 1) });
}

/**
 * The line stays if it runs between those barriers too.
 * @param {number} phase
 */
export function choosePhase(phase) {
    const hadRequests = phaseSteps().some((it) => it.line === view.line && isRequest(it));
    view.phase = clamp(phase, 0, view.block?.barriers.length ?? 0);
    const steps = phaseSteps();
    const own = steps.filter((it) => it.warp === view.warp);
    const here = steps.filter((it) => it.line === view.line);
    const stays = hadRequests ? here.some(isRequest) : here.length > 0;
    const step = stays ? undefined : mostTelling(own.length ? own : steps);
    change(step ? { ...at(step), warp: view.warp } : {});
}

/** @param {number} turn */
export function chooseTurn(turn) {
    const turns = operands().find((it) => it.isChosen)?.requests.length ?? 1;
    change({ turn: clamp(turn, 0, turns - 1) });
}

/**
 * Chooses a lane, and with it the element that it touches.
 * @param {Request} request
 * @param {number} lane
 */
export function chooseLane(request, lane) {
    const reach = reaches(request).find((it) => it.lane === lane);
    change({ lane, cell: reach ? cellAt(arrayOf(request), reach.byte) : null });
}

/** @param {number} entry Of the timeline. */
export function chooseEntry(entry) {
    const { launch, site } = entries[entry];
    if (launch === null) change({ entry, line: lineOf(site) });
    else chooseLaunch(page.launches[launch]);
    if (view.entry !== entry) change({ entry });
}
