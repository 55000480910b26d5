// The findings at the top of the page, and the threads and the element that each one is about.

import { cellAt, cellName, isInside } from "./arrays.js";
import { entries, lineName, lineOf, page } from "./data.js";
import { classes, fill, html, part, prose } from "./dom.js";
import { WARP, allSteps, arrayOf, hasLane, isRequest, lanesAt, requestsFor, stepsOf, threadName } from "./trace.js";
import { at, change, chooseLine, mostTelling, startOf, view } from "./view.js";

/** @import {Finding, Launch, TracedArray, Verb} from "./data.js" */
/** @import {Cell, Request, Step} from "./trace.js" */

/** @typedef {{launch: Launch, block: number, thread: number, line: string, verb: Verb | null}} Party */

/**
 * @typedef {object} Scene
 * @property {Launch} launch
 * @property {Party[]} parties
 * @property {Cell | null} cell
 */

/**
 * @param {Finding} finding
 * @returns {Scene | undefined}
 */
function sceneOf(finding) {
    if (finding.input) return undefined;
    for (const launch of page.launches) {
        const suspect = launch.suspects.find((it) => it.clue && finding.message.includes(it.clue));
        if (suspect) {
            const { threads, element } = suspect;
            const parties = threads.map((it) => ({ ...it, launch, line: lineOf(launch.sites[it.site]) }));
            return { launch, parties, cell: element && cellAt(launch.arrays[element[0]], element[1]) };
        }
    }
    if (finding.kind === "wrong-result" && page.wrong) return sceneOfWrongResult(page.wrong);
    return sceneOfStreamRace(finding);
}

/**
 * The last of these launches that touches a global array, the element there, and the threads that touch it.
 * @param {Launch[]} launches
 * @param {[array: string, byte: number]} place
 */
function witnesses(launches, [name, byte]) {
    const isIt = (/** @type {TracedArray} */ it) => it.name === name && it.memory === "global";
    const launch = launches.findLast((it) => it.arrays.some(isIt));
    const array = launch?.arrays.find(isIt);
    if (!launch || !array) return undefined;
    const cell = cellAt(array, byte);
    /** @type {Party[]} */
    const parties = requestsFor(cell, launch, undefined).map(
        ({ request: { launch, block, warp, line, touch }, lanes }) => ({
            launch,
            block: block.index,
            thread: warp * WARP + lanes[0],
            line,
            verb: touch.verb,
        }),
    );
    return { launch, cell, parties };
}

/**
 * The first wrong element, and the last thread that wrote it.
 * @param {[array: string, byte: number]} place
 */
function sceneOfWrongResult(place) {
    const scene = witnesses(page.launches, place);
    return scene && { ...scene, parties: scene.parties.filter((it) => it.verb !== "reads").slice(-1) };
}

/**
 * The timeline's piece that a finding about a race between streams names, or -1.
 * @param {Finding} finding
 */
function racingEntry({ kind, places }) {
    return entries.findIndex((it) => kind === "race" && it.race && lineOf(it.site) === lineOf(places[0].site));
}

/**
 * A thread from each of the two pieces that is a launch, on the lines that the finding names if there are such.
 * @param {Finding} finding
 */
function sceneOfStreamRace(finding) {
    const later = entries[racingEntry(finding)];
    if (!later?.race) return undefined;
    const launches = [later, entries[later.race.earlier]].flatMap((it) =>
        it.launch === null ? [] : page.launches[it.launch],
    );
    const scene = witnesses(launches, later.race.place);
    const isNamed = (/** @type {Party} */ party) => finding.places.some((it) => lineOf(it.site) === party.line);
    const parties = launches.flatMap((launch) => {
        const own = scene?.parties.filter((it) => it.launch === launch && isNamed(it)) ?? [];
        // The later launch races with its first access, and the earlier one with its last.
        return launch === page.launches[later.launch ?? -1] ? own.slice(0, 1) : own.slice(-1);
    });
    return scene && { ...scene, parties };
}

const scenes = page.findings.map(sceneOf);

/** The scene of the chosen finding, if the chosen launch has a part in it. */
export function chosenScene() {
    const scene = view.finding === null ? undefined : scenes[view.finding];
    return scene && [scene, ...scene.parties].some((it) => it.launch === view.launch) ? scene : undefined;
}

/**
 * The lane that a finding has taken out of this request, for going outside the array, and its element.
 * @param {Request} request
 */
export function strayOf(request) {
    const { cell, parties = [] } = chosenScene() ?? {};
    const isHere = (/** @type {Party} */ it) =>
        it.block === request.block.index && Math.floor(it.thread / WARP) === request.warp && it.line === request.line;
    const party = parties.find((it) => isHere(it) && it.verb === request.touch.verb);
    if (!party || cell?.array !== arrayOf(request) || isInside(cell)) return undefined;
    return hasLane(request.lanes, party.thread % WARP) ? undefined : { lane: party.thread % WARP, cell };
}

/**
 * A thread's requests for the element. If its access was stopped, it is its warp's last step on the line.
 * @param {Cell | null} cell
 * @param {Party} party
 * @returns {Step[]}
 */
function stepsTowards(cell, { launch, block, thread, line, verb }) {
    const traced = launch.blocks.find((it) => it.index === block);
    const own = (traced ? stepsOf(launch, traced) : []).filter((it) => it.warp === Math.floor(thread / WARP));
    const onLine = own.filter((it) => it.line === line);
    const requests = onLine
        .filter(isRequest)
        .filter((it) => arrayOf(it).id === cell?.array.id && it.touch.verb === verb);
    const touching = requests.filter((it) => cell && lanesAt(it, cell.index).includes(thread % WARP));
    const without = requests.filter((it) => !hasLane(it.lanes, thread % WARP)).slice(0, 1);
    return [touching, without, onLine.slice(-1), own.slice(-1)].find((it) => it.length) ?? [];
}

/**
 * Shows one of a scene's threads, between the same two barriers as the other if they ever meet.
 * @param {Scene} scene
 * @param {Party} party
 */
function chooseParty({ parties, cell }, party) {
    const steps = stepsTowards(cell, party);
    const others = parties.filter((it) => it !== party).flatMap((it) => stepsTowards(cell, it));
    const step = steps.find((own) => others.some((it) => it.block === own.block && it.phase === own.phase)) ?? steps[0];
    view.cell = cell;
    change({ ...(step ? { ...at(step), lane: party.thread % WARP } : startOf(party.launch)), line: party.line });
}

/** @param {number} number */
export function chooseFinding(number) {
    const [finding, scene] = [page.findings[number], scenes[number]];
    const [line, entry] = [lineOf(finding.places[0].site), racingEntry(finding)];
    view.finding = number;
    if (finding.kind === "technique") {
        // The line of a missed goal may be no more than the kernel's first.
        const requests = page.launches.flatMap(allSteps).filter(isRequest);
        const onLine = requests.filter((it) => it.line === line);
        const step = mostTelling(onLine.length ? onLine : requests);
        change(step ? at(step) : { line });
        return;
    }
    if (scene?.parties.length) {
        chooseParty(scene, scene.parties[0]);
    } else {
        if (scene) change({ ...startOf(scene.launch), cell: scene.cell });
        chooseLine(line);
    }
    if (entry >= 0) change({ entry, lane: view.lane });
}

/**
 * The threads, with the element between them.
 * @param {Scene} scene
 */
function cast(scene) {
    const { parties, cell } = scene;
    const [first, second] = parties.map((it, i) =>
        html(
            "button",
            { class: `party ${it.verb ?? ""}`, "data-key": `party ${i}`, click: () => chooseParty(scene, it) },
            html(
                "b",
                {},
                threadName(it.launch, it.block, it.thread),
                page.launches.length > 1 && [" in ", html("code", {}, it.launch.kernel)],
            ),
            html("span", {}, `${it.verb ? `${it.verb} it ` : ""}on ${lineName(it.line)}`),
        ),
    );
    const arrow = (/** @type {string} */ sign) => html("span", { class: "arrow", "aria-hidden": "true" }, sign);
    const element =
        cell &&
        html(
            "button",
            {
                class: "victim",
                "data-key": "victim",
                click: () => change({ ...(scene.launch === view.launch ? {} : startOf(scene.launch)), cell }),
            },
            cellName(cell),
        );
    return html(
        "div",
        { class: "cast" },
        first,
        first && cell && arrow("→"),
        element,
        second && cell && arrow("←"),
        second,
    );
}

/**
 * @param {Finding} finding
 * @param {number} number
 */
function findingCard(finding, number) {
    const [isOpen, scene] = [number === view.finding, scenes[number]];
    const places = finding.places.map(({ site, label }, i) =>
        html(
            "button",
            { class: "link", "data-key": `place ${i}`, click: () => chooseLine(lineOf(site)) },
            lineName(lineOf(site)),
            label && [": ", ...prose(label)],
        ),
    );
    return html(
        "article",
        { class: classes({ finding: true, open: isOpen }) },
        html(
            "button",
            {
                class: "claim",
                "data-key": `finding ${number}`,
                "aria-expanded": String(isOpen),
                click: () => chooseFinding(number),
            },
            html("span", { class: "kind" }, `✕ ${finding.kind}`),
            html("span", { class: "message" }, prose(finding.message)),
        ),
        isOpen && [
            scene && (scene.cell || scene.parties.length > 0) ? cast(scene) : html("div", { class: "cast" }, places),
            finding.cure && html("p", {}, prose(finding.cure)),
            finding.input && html("p", { class: "remark" }, `Found on another input: ${finding.input}`),
        ],
    );
}

export function paintFindings() {
    const notes = page.notes.map((note) => html("p", { class: "note" }, prose(note)));
    fill(part("findings"), page.findings.map(findingCard), notes);
}
