// Which lanes run a line, and which sit idle: as a strip for one warp, and as a panel for the block.

import { lineName } from "./data.js";
import { classes, fill, html, part, range, svg } from "./dom.js";
import { WARP, hasLane, hasRequests, laneUse, lanesIn, volume, warpsOf, widthOf } from "./trace.js";
import { chooseWarp, phaseSteps, view } from "./view.js";

/** @import {Step} from "./trace.js" */

/**
 * A bar for each lane: tall if it runs, half as tall if it runs only some times, and flat if it idles.
 * @param {Step[]} steps One warp's, on one line.
 * @param {number} width The lanes that the warp has.
 */
export function laneStrip(steps, width) {
    const { some, all } = laneUse(steps);
    const bars = (/** @type {(lane: number) => boolean} */ is, /** @type {number} */ height) =>
        range(width)
            .filter(is)
            .map((lane) => `M${lane * 4} 10v-${height}h3v${height}z`)
            .join("");
    const label = `${lanesIn(some).length} of ${width} lanes run`;
    return svg(
        "svg",
        {
            class: classes({ strip: true, parted: lanesIn(all).length < width }),
            viewBox: `0 0 ${WARP * 4} 10`,
            preserveAspectRatio: "none",
            role: "img",
            "aria-label": label,
        },
        svg("title", {}, label),
        svg("path", {
            class: "busy",
            d: bars((it) => hasLane(all, it), 10) + bars((it) => hasLane(some & ~all, it), 5),
        }),
        svg("path", { class: "idle", d: bars((it) => !hasLane(some, it), 1.5) }),
    );
}

export function paintLanes() {
    const { launch, line } = view;
    const byWarp = Map.groupBy(
        phaseSteps().filter((it) => it.line === line),
        (it) => it.warp,
    );
    part("lanes").hidden = !launch || !view.block;
    if (!launch) return;
    const running = [...byWarp.values()].reduce((sum, steps) => sum + lanesIn(laneUse(steps).some).length, 0);
    const warps = range(warpsOf(launch)).map((warp) =>
        html(
            "button",
            {
                "data-key": `warp ${warp}`,
                "aria-pressed": String(warp === view.warp),
                tabindex: warp === view.warp ? 0 : -1,
                click: () => chooseWarp(warp),
            },
            html("span", {}, warp),
            laneStrip(byWarp.get(warp) ?? [], widthOf(launch, warp)),
        ),
    );
    fill(
        part("lanes"),
        html(
            "div",
            { class: "caption" },
            html(
                "h2",
                {},
                `${running} of the block's ${volume(launch.shape.block)} threads ${hasRequests(launch, line) ? "go to memory on" : "run"} ${lineName(line)}`,
            ),
            html("span", { class: "remark" }, "tall: runs · short: at times · flat: idle"),
        ),
        html("div", { class: "warps" }, warps),
    );
}
