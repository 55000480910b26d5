// Who wrote the chosen element, and who read it.

import { cellName, isInside, whereabouts } from "./arrays.js";
import { lineName, page } from "./data.js";
import { count, html } from "./dom.js";
import { WARP, coordinates, requestsFor, threadName } from "./trace.js";
import { at, change, view } from "./view.js";

/** @import {Cell, Request} from "./trace.js" */

/** @typedef {{request: Request, lanes: number[]}} Visit */

const MOST_LISTED = 50;

/**
 * The visits of one block on one line between two barriers, as a button that goes to the first.
 * @param {Visit[]} visits
 * @param {string} key
 */
function visitButton(visits, key) {
    const [{ request, lanes }] = visits;
    const { launch, block, phase, line, touch } = request;
    const threads = [...new Set(visits.flatMap((it) => it.lanes.map((lane) => it.request.warp * WARP + lane)))];
    threads.sort((a, b) => a - b);
    const names = threads.map((it) => coordinates(launch, "block", it));
    const some = names.length > 3 ? `${names[0]}, ${names[1]} … ${names.at(-1)}` : names.join(", ");
    const several = `${count(threads.length, "thread")} of block ${coordinates(launch, "grid", block.index)}: ${some}`;
    const when = [
        `${touch.verb === "updates" ? "with an atomic " : ""}on ${lineName(line)}`,
        block.barriers.length > 0 && (phase ? `after barrier ${phase}` : "before the first barrier"),
        page.launches.length > 1 && `in launch ${page.launches.indexOf(launch) + 1}`,
    ];
    return html(
        "button",
        { class: touch.verb, "data-key": key, click: () => change({ ...at(request), lane: lanes[0] }) },
        html("span", {}, threads.length > 1 ? several : threadName(launch, block.index, threads[0])),
        html("span", { class: "remark" }, when.filter(Boolean).join(", ")),
    );
}

/**
 * @param {string} title
 * @param {Visit[]} visits
 */
function visitList(title, visits) {
    const place = (/** @type {Visit} */ { request: it }) =>
        [page.launches.indexOf(it.launch), it.block.index, it.phase, it.line, it.touch.verb].join();
    const groups = [...Map.groupBy(visits, place)];
    const nobody = page.launches.some((it) => it.is_cut) ? "no thread, as far as the record goes" : "no thread";
    return [
        html("dt", {}, title),
        html(
            "dd",
            {},
            groups.slice(0, MOST_LISTED).map(([key, group]) => visitButton(group, key)),
            groups.length > MOST_LISTED && html("p", { class: "remark" }, `and ${groups.length - MOST_LISTED} more`),
            !groups.length && html("p", { class: "remark" }, nobody),
        ),
    ];
}

/** @param {Cell} cell */
export function historyOf(cell) {
    const visits = view.launch ? requestsFor(cell, view.launch, view.block) : [];
    const isRead = (/** @type {Visit} */ it) => it.request.touch.verb === "reads";

    const isRecorded = cell.array.memory !== "local" && isInside(cell);
    return [
        html("h4", { role: "status" }, html("code", {}, cellName(cell)), ` is ${whereabouts(cell)}`),
        isRecorded &&
            html(
                "dl",
                {},
                visitList(
                    "Written by",
                    visits.filter((it) => !isRead(it)),
                ),
                visitList("Read by", visits.filter(isRead)),
            ),
    ];
}
