// The picture of one request: a wire from each lane to its sector of global memory, or to its bank.
//
// The area below the lanes is what the hardware spends. What a better request would save is hatched.

import { BANKS, SECTOR, WORD, bankOf, cellAt, cellName } from "./arrays.js";
import { excessOf, passesOf, sectorsOf } from "./cost.js";
import { classes, clamp, onKeys, range, svg } from "./dom.js";
import { strayOf } from "./findings.js";
import { WARP, arrayOf, hasLane, reaches, widthOf } from "./trace.js";
import { chooseLane, view } from "./view.js";

/** @import {Piece} from "./cost.js" */
/** @import {Request} from "./trace.js" */

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/**
 * @typedef {object} Target
 * @property {SVGElement[]} ground
 * @property {{piece: Piece, box: Box}[]} boxes
 * @property {number} top Where the wires end.
 * @property {number} bottom
 */

const PITCH = 21;
const MARGIN = 50;
const WIRES = { top: 22, bottom: 66 };

/**
 * @param {number} x
 * @param {number} y
 * @param {string | number} text
 * @param {string} kind
 */
function inscription(x, y, text, kind = "") {
    return svg("text", { x, y, class: kind }, text);
}

/**
 * A column for each sector, with its 32 bytes from top to bottom.
 * @param {Request} request
 * @returns {Target}
 */
function sectorTarget(request) {
    const [array, sectors, top, perByte] = [arrayOf(request), sectorsOf(request), WIRES.bottom, 3.5];
    const pitch = Math.min(4 * PITCH, (WARP * PITCH) / sectors.length);
    const left = MARGIN + (WARP * PITCH - pitch * sectors.length) / 2;
    const [width, height] = [pitch - (pitch > 2 * PITCH ? 8 : 2), SECTOR * perByte];
    const xOf = (/** @type {number} */ i) => left + i * pitch + (pitch - width) / 2;
    const labelled = Math.ceil(60 / pitch);
    return {
        top,
        bottom: top + height + 18,
        ground: [
            inscription(left - 6, top + height / 2, "sectors", "side"),
            inscription(left - 6, top + height + 11, "from", "side"),
            ...sectors.flatMap(([sector], i) => [
                svg("rect", {
                    class: excessOf(request) > 1 ? "waste" : "spare",
                    x: xOf(i),
                    y: top,
                    width,
                    height,
                    rx: 2,
                }),
                ...(i % labelled
                    ? []
                    : [
                          inscription(
                              xOf(i) + width / 2,
                              top + height + 11,
                              `[${cellAt(array, sector * SECTOR).index}]`,
                              "axis",
                          ),
                      ]),
            ]),
        ],
        boxes: sectors.flatMap(([, pieces], i) =>
            pieces.map((piece) => {
                const box = {
                    x: xOf(i),
                    y: top + (piece.byte % SECTOR) * perByte,
                    width,
                    height: request.touch.bytes * perByte,
                };
                return { piece, box };
            }),
        ),
    };
}

/**
 * A column for each bank, and a row for each pass.
 * @param {Request} request
 * @returns {Target}
 */
function bankTarget(request) {
    const [array, passes, top] = [arrayOf(request), passesOf(request), WIRES.bottom + 16];
    const height = clamp(128 / passes.length, 4, 20);
    const width = Math.max(1, request.touch.bytes / WORD) * PITCH - 2;
    const isNamed = (/** @type {number} */ i) => height >= 12 || i === passes.length - 1 || i === 0;
    const rows = passes.flatMap((_, i) => [
        svg("rect", {
            class: request.touch.cost ? "waste" : "spare",
            x: MARGIN + 1,
            y: top + i * height,
            width: BANKS * PITCH - 2,
            height,
        }),
        ...(isNamed(i)
            ? [inscription(MARGIN - 6, top + Math.max(6, (i + 0.5) * height), `pass ${i + 1}`, "side")]
            : []),
    ]);
    const numbers = range(BANKS).map((bank) => inscription(MARGIN + (bank + 0.5) * PITCH, top - 7, bank, "axis"));
    return {
        top: WIRES.bottom,
        bottom: top + passes.length * height + 6,
        ground: [inscription(MARGIN - 6, top - 8, "bank", "side"), ...numbers, ...rows],
        boxes: passes.flatMap((pieces, i) =>
            pieces.map((piece) => ({
                piece,
                box: { x: MARGIN + bankOf(array, piece.byte) * PITCH + 1, y: top + i * height, width, height },
            })),
        ),
    };
}

/**
 * @param {Request} request
 * @param {number} lane
 * @param {Target} target
 */
function laneAndWire(request, lane, target) {
    const x = MARGIN + (lane + 0.5) * PITCH;
    const box = target.boxes.find((it) => it.piece.lanes.includes(lane))?.box;
    const reach = reaches(request).find((it) => it.lane === lane);
    const stray = strayOf(request)?.lane === lane;
    const middle = (WIRES.top + target.top) / 2;
    const end = box && box.x + box.width / 2;
    return svg(
        "g",
        {
            class: classes({ lane: true, idle: !box && !stray, stray, chosen: lane === view.lane }),
            click: () => chooseLane(request, lane),
        },
        svg(
            "title",
            {},
            `lane ${lane}: ${reach ? cellName(cellAt(arrayOf(request), reach.byte)) : stray ? "outside the array" : "idle"}`,
        ),
        stray && [
            svg("path", { class: "wire", d: `M${x} ${WIRES.top}v18` }),
            inscription(x, WIRES.top + 26, "✕", "cross"),
        ],
        box &&
            svg("path", {
                class: "wire",
                d: `M${x} ${WIRES.top}C${x} ${middle} ${end} ${middle} ${end} ${target.top}`,
            }),
        laneBox(lane),
    );
}

/** @param {number} lane */
function laneBox(lane) {
    const x = MARGIN + lane * PITCH;
    return [
        svg("rect", { x: x + 1, y: 2, width: PITCH - 2, height: WIRES.top - 2, rx: 4 }),
        inscription(x + PITCH / 2, WIRES.top / 2 + 1, lane),
    ];
}

/**
 * The lanes alone, for a line that makes no request.
 * @param {number} running A bit for each lane.
 * @param {number} width
 */
export function laneRow(running, width) {
    return svg(
        "svg",
        { class: "wires", viewBox: `0 0 ${MARGIN + WARP * PITCH + 4} ${WIRES.top + 2}`, "aria-hidden": "true" },
        inscription(MARGIN - 6, WIRES.top / 2 + 1, "lane", "side"),
        range(width).map((lane) => svg("g", { class: hasLane(running, lane) ? "lane" : "lane idle" }, laneBox(lane))),
    );
}

/**
 * @param {Request} request
 * @param {{piece: Piece, box: Box}} placed
 */
function pieceBox(request, { piece: { byte, lanes }, box }) {
    const isChosen = lanes.some((it) => it === view.lane);
    const name = cellName(cellAt(arrayOf(request), byte));
    const label = lanes.length === 1 ? lanes[0] : `×${lanes.length}`;
    return svg(
        "g",
        { class: classes({ piece: true, chosen: isChosen }), click: () => chooseLane(request, lanes[0]) },
        svg("title", {}, `${name}: lane${lanes.length > 1 ? "s" : ""} ${lanes.join(", ")}`),
        svg("rect", { ...box, rx: box.height < 8 ? 0 : 2 }),
        box.height >= 11 && inscription(box.x + box.width / 2, box.y + box.height / 2, label),
    );
}

/** @param {Request} request */
export function wires(request) {
    const target = arrayOf(request).memory === "shared" ? bankTarget(request) : sectorTarget(request);
    const width = widthOf(request.launch, request.warp);
    const move = (/** @type {number} */ step) => () =>
        chooseLane(request, view.lane === null ? 0 : clamp(view.lane + step, 0, width - 1));
    const hatch = svg(
        "pattern",
        { id: "hatch", width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
        svg("rect", { width: 5, height: 5 }),
        svg("path", { d: "M1 0v5" }),
    );
    return svg(
        "svg",
        {
            class: `wires ${request.touch.verb}`,
            viewBox: `0 0 ${MARGIN + WARP * PITCH + 4} ${target.bottom}`,
            tabindex: 0,
            role: "group",
            "data-key": "wires",
            "aria-label": "The lanes and what they touch. The left and right arrows choose a lane.",
            keydown: onKeys({ ArrowLeft: move(-1), ArrowRight: move(1) }),
        },
        hatch,
        inscription(MARGIN - 6, WIRES.top / 2 + 1, "lane", "side"),
        target.ground,
        range(width).map((lane) => laneAndWire(request, lane, target)),
        target.boxes.map((it) => pieceBox(request, it)),
    );
}
