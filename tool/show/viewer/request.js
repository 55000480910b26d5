// The panel on what the chosen warp asks of memory on the chosen line.

import { arrayName, cellAt, cellName, isInside, whereabouts } from "./arrays.js";
import { WASTEFUL, costOf } from "./cost.js";
import { entries, lineName, lineOf, page } from "./data.js";
import { fill, html, part, prose } from "./dom.js";
import { chosenScene, strayOf } from "./findings.js";
import { stepper } from "./stepper.js";
import { WARP, arrayOf, hasRequests, laneUse, lanesIn, reaches, threadName, widthOf } from "./trace.js";
import { change, chooseTurn, operands, phaseSteps, view } from "./view.js";
import { laneRow, wires } from "./wires.js";

/** @import {Cost} from "./cost.js" */
/** @import {Request} from "./trace.js" */

const panel = {
    title: html("h2"),
    turns: stepper("Request", chooseTurn),
    operands: html("div", { class: "operands" }),
    verdict: html("p", { class: "verdict", role: "status" }),
    picture: html("div", { class: "picture" }),
    readout: html("p", { class: "readout remark", role: "status" }),
};
part("request").append(
    html("div", { class: "caption" }, panel.title, panel.turns.element),
    panel.operands,
    panel.verdict,
    panel.picture,
    panel.readout,
);

/**
 * A sign as well as a colour says whether the price is fair.
 * @param {Cost} cost
 */
function priceTag({ price, excess }) {
    const [grade, sign] = excess >= WASTEFUL ? ["bad", "▲ "] : excess > 1 ? ["fair", ""] : ["good", "✓ "];
    return html("b", { class: `price ${grade}` }, sign + price);
}

/** @param {Request} request */
function laneReadout(request) {
    const { launch, block, warp, touch } = request;
    if (view.lane === null) return "Choose a lane to follow it, or an element below to see who touches it.";
    const who = `Lane ${view.lane} is ${threadName(launch, block.index, warp * WARP + view.lane)}.`;
    const reach = reaches(request).find((it) => it.lane === view.lane);
    const stray = strayOf(request);
    if (stray?.lane === view.lane) return `${who} It ${touch.verb} \`${cellName(stray.cell)}\`, outside the array.`;
    if (!reach) return `${who} It is idle in this request.`;
    const cell = cellAt(arrayOf(request), reach.byte);
    const more = reach.last > reach.first ? ` to \`${cellName({ ...cell, index: reach.last })}\`` : "";
    return `${who} It ${touch.verb} \`${cellName(cell)}\`${more}, ${whereabouts(cell)}.`;
}

/**
 * What there is to say where there is no request to draw, and the lanes if they tell anything.
 * @returns {[string, SVGElement?]}
 */
function withoutRequest() {
    const { launch, line, warp } = view;
    const scene = chosenScene();
    if (!launch) return ["No kernel has run, so there are no accesses to draw."];
    if (scene?.cell && !isInside(scene.cell) && scene.parties.some((it) => it.line === line)) {
        return ["The access was stopped before it reached memory."];
    }
    if (!launch.sites.some((it) => lineOf(it) === line)) {
        const isCall = entries.some((it) => lineOf(it.site) === line);
        return [
            isCall ? "This line runs on the host. The timeline shows what it queues." : "No thread runs this line.",
        ];
    }
    const { some } = laneUse(phaseSteps().filter((it) => it.warp === warp && it.line === line));
    const width = widthOf(launch, warp);
    const words = some
        ? `${lanesIn(some).length} of the warp's ${width} lanes run this line. It makes no request to global or shared memory.`
        : `The record has no ${hasRequests(launch, line) ? "request" : "step"} of this warp here. Click the line to go to one.`;
    return [words, laneRow(some, width)];
}

export function paintRequest() {
    const all = operands();
    const chosen = all.find((it) => it.isChosen);
    const title = view.line ? lineName(view.line).replace("l", "L") : page.title;
    fill(panel.title, title, chosen && `, warp ${view.warp}`);
    fill(
        panel.operands,
        all.map(({ key, request, isChosen }) =>
            html(
                "button",
                {
                    class: request.touch.verb,
                    "data-key": key,
                    "aria-pressed": String(isChosen),
                    click: () => change({ operand: key }),
                },
                html("span", {}, `${request.touch.verb} `, html("code", {}, arrayName(arrayOf(request)))),
                priceTag(costOf(request)),
            ),
        ),
    );
    panel.turns.element.hidden = !chosen || chosen.requests.length === 1;

    fill(panel.readout, chosen && prose(laneReadout(chosen.request)));
    if (!chosen) {
        const [words, lanes] = withoutRequest();
        fill(panel.verdict, html("span", {}, words));
        fill(panel.picture, lanes);
        return;
    }
    const { requests, request } = chosen;
    const cost = costOf(request);
    panel.turns.show(
        requests.length,
        () => requests.map((_, i) => `${i + 1} of ${requests.length}`),
        requests.indexOf(request),
    );
    fill(panel.picture, wires(request));
    fill(panel.verdict, priceTag(cost), html("span", {}, cost.reason));
}
