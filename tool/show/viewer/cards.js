// A card for each array that the chosen block touches, and the legend to their pictures.

import { arrayName, extentOf, lengthOf, rowLength } from "./arrays.js";
import { clamp, fill, html, part } from "./dom.js";
import { chosenScene } from "./findings.js";
import { historyOf } from "./history.js";
import { ArrayMap } from "./map.js";
import { marksOn } from "./marks.js";
import { arrayOf, isRequest, stepsOf } from "./trace.js";
import { operands, view } from "./view.js";

/** @import {Launch, TracedArray} from "./data.js" */

const MOST_CARDS = 24;
/** The card of an array this short comes later, or it would leave a hole beside a tall one. */
const SHORT = 256;
const MOST_COLUMNS = 1 << 16;
const LEGEND = {
    now: "this request",
    warp: "the warp",
    block: "the block",
    written: "written",
    unused: "wasted",
    edge: "start of a sector, or bank 0",
};

/** @type {Map<TracedArray, {element: HTMLElement, map: ArrayMap, history: HTMLElement}>} */
const cards = new Map();
const deck = html("div", { class: "cards" });
const legend = Object.entries(LEGEND).map(([key, text]) => html("li", {}, html("i", { class: key }), text));
part("arrays").append(html("ul", { class: "legend", "aria-label": "Legend" }, legend), deck);

/**
 * @param {TracedArray} array
 * @param {Launch} launch
 */
function newCard(array, launch) {
    const map = new ArrayMap(array, rowLength(array, launch));
    const name = arrayName(array);
    const most = clamp(lengthOf(array), map.columns, MOST_COLUMNS);
    const columns = html("input", { type: "number", min: 1, max: most, value: map.columns });
    columns.addEventListener("change", () => {
        map.reshape(clamp(Math.round(columns.valueAsNumber) || map.columns, 1, most));
        columns.valueAsNumber = map.columns;
    });
    const history = html("div", { class: "history" });
    const element = html(
        "article",
        { class: "card panel", "data-array": name },
        html(
            "div",
            { class: "caption" },
            html("h3", {}, html("code", {}, name), html("span", { class: `space ${array.memory}` }, array.memory)),
            html(
                "div",
                { class: "zoom" },
                html("button", { "aria-label": `Zoom out of ${name}`, click: () => map.zoom(-1) }, "−"),
                html("button", { "aria-label": `Zoom into ${name}`, click: () => map.zoom(1) }, "+"),
            ),
        ),
        html(
            "div",
            { class: "caption remark" },
            extentOf(array),
            !array.columns && !array.dimensions.length && html("label", {}, "rows of ", columns),
        ),
        history,
        map.element,
    );
    // The history is read first, but stands below, so that a click does not move the picture.
    history.style.order = "1";
    return { element, map, history };
}

/** The arrays to draw. Those of the finding and of the chosen line come first, where they are in sight. */
function arraysInOrder() {
    const { launch, block } = view;
    const touched = launch && block ? stepsOf(launch, block).filter(isRequest).map(arrayOf) : [];
    const onLine = operands().map((it) => arrayOf(it.request));
    const isShort = (/** @type {TracedArray} */ it) => Number(lengthOf(it) <= SHORT);
    const blamed = launch?.arrays.find((it) => it.id === chosenScene()?.cell?.array.id);
    const first = [blamed, ...onLine.sort((a, b) => isShort(a) - isShort(b))];
    const arrays = [...first, ...touched, view.cell?.array].filter((it) => it !== undefined);
    return [...new Set(arrays)].slice(0, MOST_CARDS);
}

export function paintCards() {
    const arrays = arraysInOrder();
    part("arrays").hidden = !arrays.length;
    for (const [array, card] of cards) {
        if (!arrays.includes(array)) card.element.remove();
    }
    const shown = arrays.map((array, place) => {
        const card = cards.get(array) ?? newCard(array, /** @type {Launch} */ (view.launch));
        cards.set(array, card);
        if (!card.element.isConnected) deck.append(card.element);
        card.element.style.order = String(place);
        fill(card.history, view.cell?.array === array && historyOf(view.cell));
        return card;
    });
    // Only now does each have its width.
    shown.forEach(({ map }) => map.show(marksOn(map.array)));
}
