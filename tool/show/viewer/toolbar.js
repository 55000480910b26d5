// The choice of a launch, a block, a warp, and a stretch between two barriers.

import { lineName, lineOf, page } from "./data.js";
import { count, html, part, range } from "./dom.js";
import { stepper } from "./stepper.js";
import { WARP, coordinates, launchName, volume, warpsOf, widthOf } from "./trace.js";
import { chooseBlock, chooseLaunch, choosePhase, chooseWarp, view } from "./view.js";

/** @import {Block, Launch} from "./data.js" */

const steppers = {
    launch: stepper("Launch", (place) => chooseLaunch(page.launches[place])),
    block: stepper("Block", chooseBlock),
    warp: stepper("Warp", chooseWarp),
    phase: stepper("Between barriers", choosePhase),
};
const caveat = html("p", { class: "remark" });
part("toolbar").append(...Object.values(steppers).map((it) => it.element), caveat);

/**
 * @param {Launch} launch
 * @param {number} warp
 */
function warpLabel(launch, warp) {
    const [first, last] = [0, widthOf(launch, warp) - 1].map((lane) =>
        coordinates(launch, "block", warp * WARP + lane),
    );
    return `${warp}: threads ${first} to ${last}`;
}

/**
 * @param {Launch} launch
 * @param {Block} block
 */
function phaseLabels(launch, block) {
    const stops = ["the start", ...block.barriers.map((site) => lineName(lineOf(launch.sites[site]))), "the end"];
    return stops.slice(1).map((stop, i) => `${i + 1} of ${stops.length - 1}: ${stops[i]} to ${stop}`);
}

/**
 * What the page lacks of this launch.
 * @param {Launch} launch
 */
function caveats(launch) {
    const blocks = `${launch.blocks.length} of ${count(volume(launch.shape.grid), "block")}`;
    return [
        launch.is_cut &&
            launch.blocks.length > 0 &&
            `The record stops early, within the first ${blocks}. The counts are of all.`,
        launch.is_cut &&
            launch.blocks.length === 0 &&
            "The page had no room for this launch's steps, only for its counts.",
        launch.is_unoptimised && "This is the unoptimised build, which shows the mistake best.",
        page.left_out > 0 && `The page leaves out ${page.left_out} more of the launches.`,
    ];
}

export function paintToolbar() {
    const { launch, block } = view;
    part("toolbar").hidden = !launch;
    if (!launch) return;
    const launches = () => page.launches.map((it, i) => `${i + 1}: ${launchName(it)}`);
    steppers.launch.show(page, launches, page.launches.indexOf(launch));
    steppers.launch.element.hidden = page.launches.length === 1;
    steppers.block.element.hidden = steppers.warp.element.hidden = !block;
    steppers.phase.element.hidden = !block?.barriers.length;
    caveat.textContent = caveats(launch).filter(Boolean).join(" ");
    if (!block) return;
    const blocks = () => launch.blocks.map((it) => coordinates(launch, "grid", it.index));
    steppers.block.show(launch, blocks, launch.blocks.indexOf(block));
    steppers.warp.show(launch, () => range(warpsOf(launch)).map((it) => warpLabel(launch, it)), view.warp);
    steppers.phase.show(block, () => phaseLabels(launch, block), view.phase);
}
