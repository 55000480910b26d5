/* Generated from tool/show/viewer by tests/suite/show.rs. */
"use strict";
function nodes(children) {
const present = children.flat().filter((it) => it || it === 0);
return present.map((it) => (it instanceof Node ? it : String(it)));
}
function furnish(element, attributes, children) {
for (const [name, value] of Object.entries(attributes)) {
if (typeof value === "function") element.addEventListener(name, value);
else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
}
element.append(...nodes(children));
return element;
}
function html(tag, attributes = {}, ...children) {
return furnish(document.createElement(tag), attributes, children);
}
function svg(tag, attributes = {}, ...children) {
return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}
function part(id) {
return /** @type {HTMLElement} */ (document.getElementById(id));
}
function fill(container, ...children) {
const focused = document.activeElement;
const key = container.contains(focused) && focused?.getAttribute("data-key");
container.replaceChildren(...nodes(children));
const heir = key && container.querySelector(`[data-key="${CSS.escape(key)}"]`);
if (heir instanceof HTMLElement || heir instanceof SVGElement) heir.focus({ preventScroll: true });
}
function classes(names) {
return Object.keys(names)
.filter((name) => names[name])
.join(" ");
}
function onKeys(actions) {
return (event) => {
if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
event.preventDefault();
actions[event.key]();
};
}
function prose(text) {
return text.split("`").map((piece, i) => (i % 2 ? html("code", {}, piece) : piece));
}
function figure(number) {
return number.toLocaleString("en-US");
}
function count(number, noun) {
return `${figure(number)} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}
function clamp(number, least, most) {
return Math.max(least, Math.min(number, most));
}
function range(length) {
return Array.from({ length }, (_, i) => i);
}
const page = JSON.parse(part("data").textContent ?? "");
const entries = page.timeline?.entries ?? [];
function lineOf(site) {
return site ? `${site.line}:${site.file}` : "";
}
function lineName(line) {
const file = page.files.length > 1 ? ` of ${fileOf(line)}` : "";
return line ? `line ${parseInt(line)}${file}` : "library code";
}
const linesByFile = new Map(page.files.map(([name, text]) => [name, text.split("\n")]));
function textOf(line) {
return linesByFile.get(fileOf(line))?.[parseInt(line) - 1] ?? "";
}
function fileOf(line) {
return line.slice(line.indexOf(":") + 1);
}
const WARP = 32;
const unpacked = new WeakMap();
function stepsOf(launch, block) {
let steps = unpacked.get(block);
if (!steps) {
const lines = launch.sites.map(lineOf);
steps = block.runs.flatMap(([warp, phase, packed]) =>
packed.map(([form, start]) => {
const { site, lanes, touch } = launch.forms[form];
return { launch, block, warp, phase, line: lines[site], lanes, touch, start };
}),
);
unpacked.set(block, steps);
}
return steps;
}
function allSteps(launch) {
return launch.blocks.flatMap((block) => stepsOf(launch, block));
}
function isRequest(step) {
return step.touch !== null;
}
function arrayOf(request) {
return request.launch.arrays[request.touch.array];
}
function operandOf(request) {
return `${request.touch.verb} ${request.touch.array}`;
}
function hasLane(mask, lane) {
return (mask >>> lane) % 2 === 1;
}
function lanesIn(mask) {
return range(WARP).filter((lane) => hasLane(mask, lane));
}
function reaches(request) {
const { element } = arrayOf(request);
return lanesIn(request.lanes).map((lane, i) => {
const byte = request.start + request.touch.offsets[i];
const last = Math.floor((byte + request.touch.bytes - 1) / element);
return { lane, byte, first: Math.floor(byte / element), last };
});
}
function lanesAt(request, index) {
const { element } = arrayOf(request);
const { offsets, bytes } = request.touch;
const byte = index * element - request.start;
if (!offsets.some((offset) => offset < byte + element && byte < offset + bytes)) return [];
const touching = reaches(request).filter((it) => it.first <= index && index <= it.last);
return touching.map((it) => it.lane);
}
function requestsFor({ array, index }, launch, block) {
const isShared = array.memory === "shared";
const steps = isShared ? (block ? stepsOf(launch, block) : []) : page.launches.flatMap(allSteps);
const requests = steps.filter(isRequest).filter((it) => arrayOf(it).id === array.id);
const place = (/** @type {Request} */ it) => Math.floor((index * array.element) / arrayOf(it).element);
return requests.map((it) => ({ request: it, lanes: lanesAt(it, place(it)) })).filter((it) => it.lanes.length);
}
const requestLines = new Map(
page.launches.map((launch) => {
const sites = new Set(launch.forms.filter((it) => it.touch).map((it) => launch.sites[it.site]));
return [launch, new Set([...sites].map(lineOf))];
}),
);
function hasRequests(launch, line) {
return requestLines.get(launch)?.has(line) ?? false;
}
function laneUse(steps) {
const isMemory = steps.length > 0 && hasRequests(steps[0].launch, steps[0].line);
const masks = (isMemory ? steps.filter(isRequest) : steps).map((it) => it.lanes);
const some = masks.reduce((a, b) => a | b, 0);
const isOnce = !isMemory && masks.length === 2 && (masks[0] | 0) === some;
return { some, all: isOnce ? some : masks.reduce((a, b) => a & b, some) };
}
function volume(sides) {
return sides.reduce((a, b) => a * b, 1);
}
function warpsOf(launch) {
return Math.ceil(volume(launch.shape.block) / WARP);
}
function widthOf(launch, warp) {
return Math.min(WARP, volume(launch.shape.block) - warp * WARP);
}
function coordinates({ shape }, within, index) {
const axes = [0, 1, 2].findLastIndex((axis) => shape.grid[axis] > 1 || shape.block[axis] > 1) + 1;
const [width, height] = shape[within];
const all = [index % width, Math.floor(index / width) % height, Math.floor(index / width / height)];
return axes > 1 ? `(${all.slice(0, axes).join(", ")})` : String(index);
}
function threadName(launch, block, thread) {
return `thread ${coordinates(launch, "block", thread)} of block ${coordinates(launch, "grid", block)}`;
}
function launchName({ kernel, shape }) {
const size = (/** @type {number[]} */ sides) => {
const axes = sides.findLastIndex((side) => side > 1) + 1;
return axes > 1 ? `(${sides.slice(0, axes).join(", ")})` : sides[0];
};
return `${kernel}<<<${size(shape.grid)}, ${size(shape.block)}>>>`;
}
const SECTOR = 32;
const BANKS = 32;
const WORD = 4;
function lengthOf(array) {
return Math.ceil(array.bytes / array.element);
}
function arrayName(array) {
return array.name || "(unnamed)";
}
function extentOf(array) {
const length = lengthOf(array);
const sides = array.columns ? [Math.ceil(length / array.columns), array.columns] : array.dimensions;
const elements = sides.length ? `${sides.join(" × ")} elements` : count(length, "element");
return `${elements} of ${count(array.element, "byte")}`;
}
function cellName({ array, index }) {
const subscripts = [];
let rest = index;
for (const side of array.dimensions.slice(1).reverse()) {
subscripts.unshift(((rest % side) + side) % side);
rest = Math.floor(rest / side);
}
return arrayName(array) + [rest, ...subscripts].map((it) => `[${it}]`).join("");
}
function cellAt(array, byte) {
return { array, index: Math.floor(byte / array.element) };
}
function bankOf(array, byte) {
return Math.floor((byte + array.skew) / WORD) % BANKS;
}
function isInside({ array, index }) {
return index >= 0 && index < lengthOf(array);
}
function whereabouts({ array, index }) {
const byte = index * array.element;
if (!isInside({ array, index })) return "outside the array";
if (array.memory === "shared") return `in bank ${bankOf(array, byte)}`;
return array.memory === "global" ? `in sector ${Math.floor(byte / SECTOR)}` : `in ${array.memory} memory`;
}
function rowLength(array, launch) {
const known = array.columns ?? array.dimensions.at(-1);
if (known) return known;
if (array.memory === "shared") return Math.ceil((BANKS * WORD) / array.element);
const guess = page.input ? undefined : guessRowLength(array, launch);
return guess ?? (lengthOf(array) > 1024 ? 64 : 32);
}
function guessRowLength(array, launch) {
const [width, height] = launch.shape.block;
if (height === 1 || !launch.blocks.length) return undefined;
const steps = stepsOf(launch, launch.blocks[0]);
const requests = steps.filter(isRequest).filter((it) => arrayOf(it) === array);
const element = (/** @type {number} */ thread, turn = 0) => {
const request = requests.filter((it) => it.warp === Math.floor(thread / WARP))[turn];
return (request && reaches(request).find((it) => it.lane === thread % WARP)?.first) ?? NaN;
};
const strides = [element(width), element(1), element(0, 1)].map((it) => it - element(0));
return strides.find((it) => it >= 8 && lengthOf(array) % it === 0);
}
const WASTEFUL = 2;
function piecesFor(lanes) {
const groups = Map.groupBy(lanes, (it) => it.byte);
return [...groups].map(([byte, group]) => ({ byte, lanes: group.map((it) => it.lane) }));
}
function sectorsOf(request) {
const pieces = piecesFor(reaches(request)).sort((a, b) => a.byte - b.byte);
return [...Map.groupBy(pieces, (it) => Math.floor(it.byte / SECTOR))];
}
function passesOf(request) {
const array = arrayOf(request);
const together = (WARP * WORD) / Math.max(request.touch.bytes, WORD);
const words = reaches(request).map(({ lane, byte }) => ({ lane, byte: byte - ((byte + array.skew) % WORD) }));
return [...Map.groupBy(words, (it) => Math.floor(it.lane / together)).values()].flatMap((lanes) => {
const queues = new Array(BANKS).fill(0);
return [...Map.groupBy(piecesFor(lanes), (it) => queues[bankOf(array, it.byte)]++).values()];
});
}
function costOf(request) {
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
function sectorCost({ touch }, pieces) {
const used = pieces.length * touch.bytes;
const least = Math.ceil(used / SECTOR);
const isDense = Math.max(...touch.offsets) + touch.bytes === used;
const moved = `The card moves ${count(touch.cost * SECTOR, "byte")}, and the warp uses ${used}.`;
let reason = `The warp uses ${count(used, "byte")}, and no fewer sectors would do.`;
if (touch.cost > least && isDense) reason = `${moved} They lie side by side, but begin in the middle of a sector.`;
else if (touch.cost > least) reason = `${moved} Side by side, they would take ${count(least, "sector")}.`;
else if (pieces.length === 1 && touch.offsets.length > 1) reason = "All the lanes want the same element.";
const excess = touch.cost === least + 1 ? Math.min(touch.cost / least, 1.25) : touch.cost / least;
return { price: count(touch.cost, "sector"), excess, reason };
}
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
const excesses = new WeakMap();
function excessOf(request) {
const known = excesses.get(request.touch) ?? new Map();
const start = request.start % SECTOR;
if (!known.has(start)) excesses.set(request.touch, known.set(start, costOf(request).excess));
return /** @type {number} */ (known.get(start));
}
const view = {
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
const painters = [];
function change(choices = {}) {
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
function phaseSteps() {
const { launch, block, phase } = view;
return launch && block ? stepsOf(launch, block).filter((it) => it.phase === phase) : [];
}
function operands() {
const steps = phaseSteps().filter((it) => it.warp === view.warp && it.line === view.line);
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
function at(step) {
const { launch, block, phase, warp, line } = step;
if (!isRequest(step)) return { launch, block, phase, warp, line, turn: 0 };
const operand = operandOf(step);
const alike = stepsOf(launch, block).filter((it) => it.phase === phase && it.warp === warp && it.line === line);
const requests = alike.filter(isRequest).filter((it) => operandOf(it) === operand);
return { launch, block, phase, warp, line, operand, turn: requests.indexOf(step) };
}
function mostTelling(steps) {
const rank = (/** @type {Request} */ it) =>
(excessOf(it) - 1) * it.touch.offsets.length +
(arrayOf(it).memory === "shared" && it.touch.verb === "reads" ? 0.1 : 0) +
it.touch.cost / 1000;
const requests = steps.filter(isRequest);
return requests.length ? requests.reduce((best, it) => (rank(it) > rank(best) ? it : best)) : steps[0];
}
function startOf(launch) {
return { launch, block: launch.blocks[0], phase: 0, warp: 0 };
}
function chooseLaunch(launch) {
const step = mostTelling(allSteps(launch));
change(step ? at(step) : startOf(launch));
}
function chooseLine(line) {
const has = (/** @type {Launch} */ launch) => launch.sites.some((site) => lineOf(site) === line);
const launch = view.launch && has(view.launch) ? view.launch : page.launches.find(has);
const steps = launch ? allSteps(launch).filter((it) => it.line === line) : [];
if (!steps.length) {
const entry = entries.findIndex((it) => lineOf(it.site) === line);
if (launch && launch !== view.launch) change(startOf(launch));
change({ line, entry: entry < 0 ? view.entry : entry });
return;
}
const telling = steps.some(isRequest) ? steps.filter(isRequest) : steps;
const distance = (/** @type {Step} */ it) =>
(it.block === view.block ? 0 : 1e9) + Math.abs(it.phase - view.phase) * 2 + (it.warp === view.warp ? 0 : 1);
const { block, phase, warp } = telling.reduce((best, it) => (distance(it) < distance(best) ? it : best));
const there = telling.filter((it) => it.block === block && it.phase === phase && it.warp === warp);
change(at(mostTelling(there) ?? there[0]));
}
function chooseBlock(place) {
const blocks = view.launch?.blocks ?? [];
const block = blocks[clamp(place, 0, blocks.length - 1)];
if (block) change({ block, phase: Math.min(view.phase, block.barriers.length) });
}
function chooseWarp(warp) {
if (view.launch) change({ warp: clamp(warp, 0, warpsOf(view.launch) - 1) });
}
function choosePhase(phase) {
const hadRequests = phaseSteps().some((it) => it.line === view.line && isRequest(it));
view.phase = clamp(phase, 0, view.block?.barriers.length ?? 0);
const steps = phaseSteps();
const own = steps.filter((it) => it.warp === view.warp);
const here = steps.filter((it) => it.line === view.line);
const stays = hadRequests ? here.some(isRequest) : here.length > 0;
const step = stays ? undefined : mostTelling(own.length ? own : steps);
change(step ? { ...at(step), warp: view.warp } : {});
}
function chooseTurn(turn) {
const turns = operands().find((it) => it.isChosen)?.requests.length ?? 1;
change({ turn: clamp(turn, 0, turns - 1) });
}
function chooseLane(request, lane) {
const reach = reaches(request).find((it) => it.lane === lane);
change({ lane, cell: reach ? cellAt(arrayOf(request), reach.byte) : null });
}
function chooseEntry(entry) {
const { launch, site } = entries[entry];
if (launch === null) change({ entry, line: lineOf(site) });
else chooseLaunch(page.launches[launch]);
if (view.entry !== entry) change({ entry });
}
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
function witnesses(launches, [name, byte]) {
const isIt = (/** @type {TracedArray} */ it) => it.name === name && it.memory === "global";
const launch = launches.findLast((it) => it.arrays.some(isIt));
const array = launch?.arrays.find(isIt);
if (!launch || !array) return undefined;
const cell = cellAt(array, byte);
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
function sceneOfWrongResult(place) {
const scene = witnesses(page.launches, place);
return scene && { ...scene, parties: scene.parties.filter((it) => it.verb !== "reads").slice(-1) };
}
function racingEntry({ kind, places }) {
return entries.findIndex((it) => kind === "race" && it.race && lineOf(it.site) === lineOf(places[0].site));
}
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
return launch === page.launches[later.launch ?? -1] ? own.slice(0, 1) : own.slice(-1);
});
return scene && { ...scene, parties };
}
const scenes = page.findings.map(sceneOf);
function chosenScene() {
const scene = view.finding === null ? undefined : scenes[view.finding];
return scene && [scene, ...scene.parties].some((it) => it.launch === view.launch) ? scene : undefined;
}
function strayOf(request) {
const { cell, parties = [] } = chosenScene() ?? {};
const isHere = (/** @type {Party} */ it) =>
it.block === request.block.index && Math.floor(it.thread / WARP) === request.warp && it.line === request.line;
const party = parties.find((it) => isHere(it) && it.verb === request.touch.verb);
if (!party || cell?.array !== arrayOf(request) || isInside(cell)) return undefined;
return hasLane(request.lanes, party.thread % WARP) ? undefined : { lane: party.thread % WARP, cell };
}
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
function chooseParty({ parties, cell }, party) {
const steps = stepsTowards(cell, party);
const others = parties.filter((it) => it !== party).flatMap((it) => stepsTowards(cell, it));
const step = steps.find((own) => others.some((it) => it.block === own.block && it.phase === own.phase)) ?? steps[0];
view.cell = cell;
change({ ...(step ? { ...at(step), lane: party.thread % WARP } : startOf(party.launch)), line: party.line });
}
function chooseFinding(number) {
const [finding, scene] = [page.findings[number], scenes[number]];
const [line, entry] = [lineOf(finding.places[0].site), racingEntry(finding)];
view.finding = number;
if (finding.kind === "technique") {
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
function paintFindings() {
const notes = page.notes.map((note) => html("p", { class: "note" }, prose(note)));
fill(part("findings"), page.findings.map(findingCard), notes);
}
function stepper(name, choose) {
const list = html("select", { "aria-label": name, change: () => choose(list.selectedIndex) });
const button = (sign, word, step) => {
const click = () => list.options[list.selectedIndex + step] && choose(list.selectedIndex + step);
return html("button", { "aria-label": `${name}: ${word}`, click }, sign);
};
const [back, on] = [button("‹", "previous", -1), button("›", "next", 1)];
const element = html("div", { class: "stepper" }, html("span", {}, name), html("div", {}, back, list, on));
let listed;
return {
element,
show(source, labels, place) {
if (source !== listed) list.replaceChildren(...labels().map((it) => new Option(it)));
listed = source;
list.selectedIndex = place;
back.ariaDisabled = String(place <= 0);
on.ariaDisabled = String(place >= list.length - 1);
},
};
}
const steppers = {
launch: stepper("Launch", (place) => chooseLaunch(page.launches[place])),
block: stepper("Block", chooseBlock),
warp: stepper("Warp", chooseWarp),
phase: stepper("Between barriers", choosePhase),
};
const caveat = html("p", { class: "remark" });
part("toolbar").append(...Object.values(steppers).map((it) => it.element), caveat);
function warpLabel(launch, warp) {
const [first, last] = [0, widthOf(launch, warp) - 1].map((lane) =>
coordinates(launch, "block", warp * WARP + lane),
);
return `${warp}: threads ${first} to ${last}`;
}
function phaseLabels(launch, block) {
const stops = ["the start", ...block.barriers.map((site) => lineName(lineOf(launch.sites[site]))), "the end"];
return stops.slice(1).map((stop, i) => `${i + 1} of ${stops.length - 1}: ${stops[i]} to ${stop}`);
}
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
function paintToolbar() {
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
function laneStrip(steps, width) {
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
function paintLanes() {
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
const KEYWORDS =
"__\\w+__|auto|bool|break|case|char|const|constexpr|continue|do|double|else|extern|float[234]?|for|if|int[234]?|long|" +
"return|short|size_t|sizeof|static|struct|switch|template|typename|unsigned|using|void|volatile|while";
const TOKEN = new RegExp(
`(?<comment>//.*|/\\*[^]*?(?:\\*/|$(?![^])))|(?<literal>"(?:\\\\.|[^"\\\\\\n])*"|\\b\\d[\\w.]*)|(?<keyword>#\\w+|\\b(?:${KEYWORDS})\\b)|\\w+|[^]`,
"g",
);
const MOST_LEVEL_HEADINGS = 5;
const SWOLLEN = { global: "global\nsectors", shared: "bank\nconflicts", constant: "", local: "" };
const choosable = new Map();
let tabulated;
let revealed = "";
function highlighted(text) {
const lines = [html("code")];
for (const token of text.replace(/\n$/, "").matchAll(TOKEN)) {
const kind = Object.entries(token.groups ?? {}).find(([, match]) => match)?.[0];
token[0].split("\n").forEach((piece, i) => {
if (i > 0) lines.push(html("code"));
lines[lines.length - 1].append(kind ? html("span", { class: kind }, piece) : piece);
});
}
for (const line of lines) {
line.normalize();
line.style.setProperty("--indent", `${Math.min((line.textContent ?? "").search(/\S|$/), 24) + 2}ch`);
}
return lines;
}
const listings = page.files.map(([name, text]) => ({ name, lines: highlighted(text) }));
function countsByLine(launch) {
const sums = new Map();
for (const [site, counts] of launch?.counts ?? []) {
const line = lineOf(launch?.sites[site] ?? null);
sums.set(
line,
counts.map((it, i) => it + (sums.get(line)?.[i] ?? 0)),
);
}
return sums;
}
function wastefulCounts(launch) {
const requests = (launch ? allSteps(launch) : []).filter(isRequest).filter((it) => it.touch.verb !== "updates");
const groups = [...Map.groupBy(requests, (it) => SWOLLEN[arrayOf(it).memory] + it.line)];
const wasteful = groups.filter(
([, all]) => all.reduce((sum, it) => sum + excessOf(it), 0) >= WASTEFUL * all.length,
);
return new Set(wasteful.map(([key]) => key));
}
function tabulate(launch) {
const [counts, wasteful] = [countsByLine(launch), wastefulCounts(launch)];
const columns = [...page.headings.keys()].filter((i) => [...counts.values()].some((it) => it[i]));
const places = page.findings.flatMap(({ kind, places }) =>
places.map((it) => ({ line: lineOf(it.site), label: it.label || kind })),
);
const sites = [...page.launches.flatMap((it) => it.sites), ...entries.map((it) => it.site)];
const live = new Set([...sites.map(lineOf), ...places.map((it) => it.line)]);
const rowOf = (line, code) => {
const labels = new Set(places.filter((it) => it.line === line).map((it) => it.label));
const strip = html("td", { class: "lanes" });
const row = html(
"tr",
{ class: classes({ live: live.has(line), blamed: labels.size }), "data-line": parseInt(line) },
columns.map((i) => {
const [value, isWasteful] = [counts.get(line)?.[i], wasteful.has(page.headings[i] + line)];
const title = isWasteful && "At least twice the least that would do";
return html(
"td",
{ class: classes({ count: true, wasteful: isWasteful }), title },
value ? figure(value) : "",
);
}),
strip,
html("th", { scope: "row" }, parseInt(line)),
html(
"td",
{ class: "text" },
code,
[...labels].map((it) => html("div", { class: "label" }, "✕ ", prose(it))),
),
);
if (live.has(line)) {
row.id = `row-${choosable.size}`;
row.addEventListener("click", () => chooseLine(line));
choosable.set(line, { row, strip });
}
return row;
};
choosable.clear();
const tables = listings.flatMap(({ name, lines }) => {
const head = html(
"tr",
{},
columns.map((i) =>
html(
"th",
{ class: classes({ count: true, upright: columns.length > MOST_LEVEL_HEADINGS }) },
html("span", {}, page.headings[i].trim()),
),
),
html("th", { class: "lanes" }, launch?.blocks.length ? "lanes of\nthe warp" : ""),
html("th", { class: "file", colspan: 2 }, name),
);
const body = html("tbody");
lines.forEach((code, i) => body.append(rowOf(lineOf({ file: name, line: i + 1 }), code)));
return [html("thead", {}, head), body];
});
const keydown = onKeys({ ArrowDown: () => moveLine(1), ArrowUp: () => moveLine(-1) });
const label = "The source. The up and down arrows choose a line.";
fill(
part("source"),
html("table", { role: "grid", tabindex: 0, "data-key": "source", "aria-label": label, keydown }, tables),
);
part("source").scrollLeft = part("source").scrollWidth;
}
function moveLine(step) {
const lines = [...choosable.keys()];
if (lines.length) chooseLine(lines[clamp(lines.indexOf(view.line) + step, 0, lines.length - 1)]);
}
function revealRow(row) {
const [frame, own] = [part("source"), row].map((it) => it.getBoundingClientRect());
if (own.top < frame.top + 72 || own.bottom > frame.bottom - 24) {
part("source").scrollTop += own.top - frame.top - frame.height / 2;
}
}
function paintSource() {
const { launch, block, phase, warp } = view;
if (!tabulated || tabulated.launch !== launch) tabulate(launch);
tabulated = { launch };
const byLine = Map.groupBy(
phaseSteps().filter((it) => it.warp === warp),
(it) => it.line,
);
const barriers = [phase - 1, phase].map((i) => lineOf(launch?.sites[block?.barriers[i] ?? -1] ?? null));
for (const [line, { row, strip }] of choosable) {
const steps = byLine.get(line);
fill(strip, launch && steps && laneStrip(steps, widthOf(launch, warp)));
row.classList.toggle("barrier", barriers.includes(line));
row.ariaSelected = String(line === view.line);
}
part("code").style.setProperty("--above", `${part("memory").offsetTop}px`);
const chosen = choosable.get(view.line)?.row;
part("source").firstElementChild?.setAttribute("aria-activedescendant", chosen?.id ?? "");
const sight = `${view.line} ${part("source").offsetWidth}`;
if (chosen && revealed !== sight) revealRow(chosen);
revealed = sight;
}
const PITCH = 21;
const MARGIN = 50;
const WIRES = { top: 22, bottom: 66 };
function inscription(x, y, text, kind = "") {
return svg("text", { x, y, class: kind }, text);
}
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
function laneBox(lane) {
const x = MARGIN + lane * PITCH;
return [
svg("rect", { x: x + 1, y: 2, width: PITCH - 2, height: WIRES.top - 2, rx: 4 }),
inscription(x + PITCH / 2, WIRES.top / 2 + 1, lane),
];
}
function laneRow(running, width) {
return svg(
"svg",
{ class: "wires", viewBox: `0 0 ${MARGIN + WARP * PITCH + 4} ${WIRES.top + 2}`, "aria-hidden": "true" },
inscription(MARGIN - 6, WIRES.top / 2 + 1, "lane", "side"),
range(width).map((lane) => svg("g", { class: hasLane(running, lane) ? "lane" : "lane idle" }, laneBox(lane))),
);
}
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
function wires(request) {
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
function priceTag({ price, excess }) {
const [grade, sign] = excess >= WASTEFUL ? ["bad", "▲ "] : excess > 1 ? ["fair", ""] : ["good", "✓ "];
return html("b", { class: `price ${grade}` }, sign + price);
}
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
function paintRequest() {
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
function eachElement(requests, visit) {
for (const request of requests) {
for (const { lane, first, last } of reaches(request)) {
for (let index = first; index <= last; index++) visit(index, request.touch.verb, lane);
}
}
}
function verbsByElement(requests) {
const verbs = new Map();
eachElement(requests, (index, verb) => (verb === "reads" && verbs.has(index)) || verbs.set(index, verb));
return verbs;
}
const blockMarks = new WeakMap();
function marksOn(array) {
const { block, phase, cell } = view;
let known = blockMarks.get(array);
if (!known || known.block !== block || known.phase !== phase) {
const requests = phaseSteps().filter(isRequest);
known = { block, phase, verbs: verbsByElement(requests.filter((it) => arrayOf(it) === array)) };
blockMarks.set(array, known);
}
const own = operands().filter((it) => arrayOf(it.request) === array);
const request = (own.find((it) => it.isChosen) ?? own.at(0))?.request;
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
const GUTTER = { left: 38, top: 16 };
const LEGIBLE = 14;
const INKS = /** @type {const} */ (["reads", "writes", "updates", "bad", "text", "muted", "panel", "blank"]);
function palette() {
const probe = document.body.appendChild(html("span", { hidden: true }));
const colours = INKS.map((name) => {
probe.style.color = `var(--${name})`;
return [name, getComputedStyle(probe).color];
});
probe.remove();
return /** @type {Record<typeof INKS[number], string>} */ (Object.fromEntries(colours));
}
function drawArray(canvas, array, marks, frame) {
const { columns, size, left, top, width, height } = frame;
[canvas.width, canvas.height] = [width, height].map((it) => Math.round(it * devicePixelRatio));
Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const ink = palette();
pen.scale(devicePixelRatio, devicePixelRatio);
pen.textBaseline = "middle";
const xOf = (/** @type {number} */ column) => GUTTER.left + column * size - left;
const yOf = (/** @type {number} */ row) => GUTTER.top + row * size - top;
const side = size > 5 ? size - 1 : size;
const [firstColumn, firstRow] = [left, top].map((it) => Math.floor(it / size));
const rows = Math.ceil(lengthOf(array) / columns);
const paint = (colour, alpha, x, y, width = side, height = side) => {
[pen.fillStyle, pen.globalAlpha] = [colour, alpha];
pen.fillRect(x, y, width, height);
};
const slash = (colour, alpha, x, y) => {
[pen.strokeStyle, pen.globalAlpha, pen.lineWidth] = [colour, alpha, 1];
pen.beginPath();
pen.moveTo(x, y + side);
pen.lineTo(x + side, y);
pen.stroke();
};
const write = (colour, text, x, y, align) => {
[pen.fillStyle, pen.globalAlpha, pen.textAlign] = [colour, 1, align];
pen.fillText(String(text), x, y, align === "center" ? side - 1 : GUTTER.left - 4);
};
const element = (index, x, y) => {
const [lanes, verb] = [marks.lanes.get(index), marks.warp.get(index) ?? marks.block.get(index)];
const byte = index * array.element;
if (lanes && marks.request) {
paint(ink[marks.request.touch.verb], 1, x, y);
if (size >= LEGIBLE)
write(
ink.panel,
lanes.length > 1 ? `×${lanes.length}` : lanes[0],
x + side / 2,
y + side / 2 + 0.5,
"center",
);
} else if (marks.sectors.has(Math.floor(byte / SECTOR))) {
paint(ink.bad, 0.16, x, y);
slash(ink.bad, 0.9, x, y);
} else if (verb) {
paint(ink[verb], marks.warp.has(index) ? 0.45 : 0.17, x, y);
const dot = Math.max(1, Math.round(size / 5));
if (verb !== "reads") paint(ink[verb], 0.8, x + (side - dot) / 2, y + (side - dot) / 2, dot, dot);
} else {
paint(ink.blank, 1, x, y);
}
const period = array.memory === "shared" ? BANKS * WORD : SECTOR;
if (array.memory !== "local" && array.element < period && (byte + array.skew) % period === 0) {
paint(ink.text, array.memory === "shared" ? 0.8 : 0.3, x - (size - side), y, 1, size);
}
};
pen.font = `600 ${Math.min(11, size * 0.62)}px system-ui, sans-serif`;
for (let row = firstRow; row < rows && yOf(row) < height; row++) {
const end = Math.min(columns, lengthOf(array) - row * columns);
for (let column = firstColumn; column < end && xOf(column) < width; column++) {
element(row * columns + column, xOf(column), yOf(row));
}
}
paint(ink.panel, 1, 0, 0, GUTTER.left - 1, height);
paint(ink.panel, 1, 0, 0, width, GUTTER.top);
pen.font = "10px system-ui, sans-serif";
const every = 2 ** Math.max(0, Math.ceil(Math.log2(30 / size)));
for (
let column = Math.ceil(left / size / every) * every;
column < Math.min(columns, lengthOf(array)) && xOf(column) < width;
column += every
) {
write(ink.muted, column, xOf(column), GUTTER.top / 2, "left");
}
for (let row = Math.ceil(top / size / every) * every; row < rows && yOf(row) < height; row += every) {
const label = array.dimensions.length === 2 ? `[${row}]` : row * columns;
write(ink.muted, label, GUTTER.left - 5, yOf(row) + size / 2, "right");
}
const ring = (index, draw, colour) => {
if (index === undefined || index < 0) return;
pen.beginPath();
draw(xOf(index % columns) + side / 2, yOf(Math.floor(index / columns)) + side / 2);
[pen.strokeStyle, pen.globalAlpha, pen.lineWidth] = [ink.panel, 1, 4.5];
pen.stroke();
[pen.strokeStyle, pen.lineWidth] = [colour, 2];
pen.stroke();
};
ring(marks.blamed, (x, y) => pen.arc(x, y, Math.max(9, size * 0.7 + 4), 0, 2 * Math.PI), ink.bad);
ring(marks.chosen, (x, y) => pen.rect(x - side / 2 - 1.5, y - side / 2 - 1.5, side + 3, side + 3), ink.text);
}
const SIZES = [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 22, 28];
const FITTING = { least: 4, most: 18 };
const MOST_HEIGHT = 360;
const MOST_SCROLLED = 4e6;
const RIM = 8;
const MOST_ROWS_PAST = 4;
class ArrayMap {
constructor(array, columns) {
this.array = array;
this.columns = columns;
this.zoomed = undefined;
this.marks = undefined;
this.canvas = html("canvas", {
click: (event) => this.choose(this.indexAt(event)),
mousemove: (event) => this.describe(this.indexAt(event)),
});
this.extent = html("div", {}, this.canvas);
this.element = html(
"div",
{
class: "map",
tabindex: 0,
role: "application",
"aria-label": `The elements of ${arrayName(array)}. The arrows choose one.`,
scroll: () => this.draw(),
keydown: onKeys({
ArrowLeft: () => this.move(-1),
ArrowRight: () => this.move(1),
ArrowUp: () => this.move(-this.columns),
ArrowDown: () => this.move(this.columns),
"+": () => this.zoom(1),
"-": () => this.zoom(-1),
}),
},
this.extent,
);
}
get size() {
const columns = Math.min(this.columns, lengthOf(this.array) + 1);
const room = clamp((this.element.offsetWidth - GUTTER.left - RIM) / columns, FITTING.least, FITTING.most);
return this.zoomed ?? SIZES.findLast((it) => it <= room) ?? FITTING.least;
}
get height() {
const rows = Math.ceil(lengthOf(this.array) / this.columns);
const blamed = Math.floor((this.marks?.blamed ?? 0) / this.columns) + 1;
return GUTTER.top + (blamed > rows && blamed <= rows + MOST_ROWS_PAST ? blamed : rows) * this.size + RIM;
}
get gearing() {
return this.height > MOST_SCROLLED ? (this.height - MOST_HEIGHT) / (MOST_SCROLLED - MOST_HEIGHT) : 1;
}
show(marks) {
const before = this.marks;
this.marks = marks;
this.layOut();
if (marks.chosen !== undefined && marks.chosen !== before?.chosen) this.reveal(marks.chosen);
else if (marks.request !== before?.request || !before) this.reveal(this.focus);
this.draw();
}
get focus() {
const { chosen, lanes, block } = this.marks ?? {};
return lanes?.keys().next().value ?? chosen ?? block?.keys().next().value ?? 0;
}
layOut() {
this.extent.style.width = `${GUTTER.left + Math.min(this.columns, Math.max(lengthOf(this.array), (this.marks?.blamed ?? 0) + 1)) * this.size + RIM}px`;
this.extent.style.height = `${Math.min(this.height, MOST_SCROLLED)}px`;
this.element.style.maxHeight = `${MOST_HEIGHT}px`;
}
draw() {
const { clientWidth, clientHeight, scrollLeft, scrollTop } = this.element;
const [left, top] = [Math.round(scrollLeft), Math.round(scrollTop * this.gearing)];
const [width, height] = [Math.min(clientWidth, this.extent.offsetWidth), clientHeight];
if (this.marks)
drawArray(this.canvas, this.array, this.marks, {
columns: this.columns,
size: this.size,
left,
top,
width,
height,
});
}
reveal(index) {
const { element, size, gearing } = this;
const [x, y] = [(index % this.columns) * size, Math.floor(index / this.columns) * size];
const [width, height] = [element.clientWidth - GUTTER.left, element.clientHeight - GUTTER.top];
if (x < element.scrollLeft || x + size > element.scrollLeft + width) element.scrollLeft = x - width / 4;
const top = element.scrollTop * gearing;
if (y < top || y + size > top + height) element.scrollTop = (y - height / 4) / gearing;
}
zoom(direction) {
const sizes = SIZES.filter((it) => (direction > 0 ? it >= this.size * 1.4 : it <= this.size / 1.4));
this.zoomed = sizes.at(direction > 0 ? 0 : -1) ?? this.size;
this.reshape(this.columns);
}
reshape(columns) {
this.columns = columns;
this.layOut();
this.reveal(this.marks?.chosen ?? this.focus);
this.draw();
}
indexAt({ offsetX, offsetY }) {
const column = Math.floor((offsetX - GUTTER.left + this.element.scrollLeft) / this.size);
const row = Math.floor((offsetY - GUTTER.top + this.element.scrollTop * this.gearing) / this.size);
return offsetX < GUTTER.left || offsetY < GUTTER.top || column >= this.columns
? -1
: row * this.columns + column;
}
has(index) {
return isInside({ array: this.array, index });
}
describe(index) {
const cell = { array: this.array, index };
this.canvas.title = this.has(index) ? `${cellName(cell)}, ${whereabouts(cell)}` : "";
}
choose(index) {
const lane = this.marks?.lanes.get(index)?.[0] ?? null;
if (this.has(index)) change({ cell: { array: this.array, index }, lane });
}
move(step) {
const chosen = this.marks?.chosen;
this.choose(
chosen === undefined || !this.has(chosen) ? clamp(this.focus, 0, lengthOf(this.array) - 1) : chosen + step,
);
}
}
const MOST_LISTED = 50;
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
function historyOf(cell) {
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
const MOST_CARDS = 24;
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
const cards = new Map();
const deck = html("div", { class: "cards" });
const legend = Object.entries(LEGEND).map(([key, text]) => html("li", {}, html("i", { class: key }), text));
part("arrays").append(html("ul", { class: "legend", "aria-label": "Legend" }, legend), deck);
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
history.style.order = "1";
return { element, map, history };
}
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
function paintCards() {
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
shown.forEach(({ map }) => map.show(marksOn(map.array)));
}
const ROW = 36;
const BOX = 22;
const POINT = 14;
const LEAST_PIECE = 16;
const KINDS = {
upload: ["↑", "copy to the card"],
kernel: ["▶", "kernel"],
download: ["↓", "copy from the card"],
copy: ["⇄", "other copy"],
fill: ["=", "memset"],
callback: ["ƒ", "host function"],
record: ["◇", "event"],
wait: ["‖", "wait"],
};
const rowOrder = [...(page.timeline?.rows ?? []).entries()].sort(
([, a], [, b]) => Number(b === "the host") - Number(a === "the host"),
);
function kindOf({ deed, engine }) {
return deed === "copy" && (engine?.[1] === "upload" || engine?.[1] === "download") ? engine[1] : deed;
}
function middleOf(entry) {
return (rowOrder.findIndex(([row]) => row === entry.row) + 0.5) * ROW;
}
function spansIn(room) {
const times = [...new Set(entries.flatMap((it) => [it.start, it.end]))].sort((a, b) => a - b);
const points = Map.groupBy(
entries.filter((it) => it.start === it.end),
(it) => it.start,
);
const crowds = times.map((time) => [...Map.groupBy(points.get(time) ?? [], (it) => it.row).values()]);
const pauses = crowds.map((rows) => Math.max(0, ...rows.map((it) => it.length)) * POINT);
const lengths = times.map((time, i) => (times[i + 1] ?? time) - time);
const leasts = times.map((time, i) =>
entries.some((it) => it.start === time && it.end === times[i + 1]) ? LEAST_PIECE : 1,
);
const widths = (/** @type {number} */ scale) =>
lengths.map((it, i) => pauses[i] + (it ? Math.max(leasts[i], it * scale) : 0));
const total = (/** @type {number} */ scale) => widths(scale).reduce((a, b) => a + b, 0);
let scale = room / ((times.at(-1) ?? 0) - times[0] || 1);
for (let tries = 0; tries < 40 && total(scale) > room; tries++) scale *= Math.min(0.995, room / total(scale));
let x = 0;
const edges = new Map(widths(scale).map((width, i) => [times[i], { before: (x += width) - width, i }]));
return entries.map((entry) => {
const [start, end] = [entry.start, entry.end].map((it) => edges.get(it) ?? { before: 0, i: 0 });
if (entry.start < entry.end) return { left: start.before + pauses[start.i], right: end.before };
const left = start.before + Math.max(...crowds[start.i].map((it) => it.indexOf(entry))) * POINT;
return { left, right: left + POINT };
});
}
function entryName({ deed, call, subject }) {
return deed === "kernel" && subject ? subject : `\`${call}\`${subject ? ` ${subject}` : ""}`;
}
function entryPlace(entry) {
return `${entryName(entry)} in ${page.timeline?.rows[entry.row]}`.replace(/ in the host$/, " on the host");
}
function entryStory(entry) {
const awaited = entry.after.map((it) => entries[it]);
const isDelayed = entry.start > Math.max(0, ...awaited.map((it) => it.end));
const names =
awaited.length > 2 ? [`${awaited.length} pieces of work, which the arrows show`] : awaited.map(entryPlace);
const rival = entry.race && entries[entry.race.earlier];
return [
entry.site &&
html(
"button",
{ class: "link", "data-key": "call", click: () => chooseLine(lineOf(entry.site)) },
lineName(lineOf(entry.site)),
),
entry.site && ": ",
...prose(
`${entryPlace(entry)}. ${names.length ? `It comes after ${names.join(" and ")}` : "Nothing has to come before it"}.`,
),
entry.engine &&
isDelayed &&
` It is drawn later because the card ${entry.deed === "copy" ? "makes one such copy" : "is taken to run one kernel"} at a time.`,
rival &&
html("b", { class: "bad" }, prose(` ✕ It races with ${entryPlace(rival)}: nothing puts them in order.`)),
];
}
function arrows(spans) {
const drawn = new Set();
return entries.flatMap((entry, to) => {
const rival = entry.race ? [entry.race.earlier] : [];
return [...entry.after, ...rival].flatMap((from) => {
const [isChosen, isRace] = [to === view.entry, rival.includes(from)];
const isNews = !drawn.has(`${from} ${entry.row}`);
drawn.add(`${from} ${entry.row}`);
if (entries[from].row === entry.row || !(isNews || isChosen || isRace)) return [];
const [y1, y2] = [middleOf(entries[from]), middleOf(entry)];
const [down, inside] = [Math.sign(y2 - y1) * (BOX / 2), isRace ? 0.5 : 0];
const x1 = spans[from].right - Math.max(4, inside * (spans[from].right - spans[from].left));
const x2 = spans[to].left + Math.max(POINT / 2, inside * (spans[to].right - spans[to].left));
const d = `M${x1} ${y1 + down}C${x1} ${(y1 + y2) / 2} ${x2} ${(y1 + y2) / 2} ${x2} ${y2 - down}`;
return [svg("path", { class: classes({ order: true, chosen: isChosen, race: isRace }), d })];
});
});
}
function entryBox(entry, number, { left, right }) {
const [kind, y, width] = [kindOf(entry), middleOf(entry), right - left - 1.5];
const name = entry.deed === "kernel" ? entry.subject.replace(/`|<<<.*/g, "") : KINDS[kind][1];
const isRacing = entry.race || entries.some((it) => it.race?.earlier === number);
const sign = isRacing ? "✕" : KINDS[kind][0];
const state = {
chosen: number === view.entry,
racing: isRacing,
called: view.line && lineOf(entry.site) === view.line,
};
return svg(
"g",
{ class: `entry ${kind} ${classes(state)}`, click: () => chooseEntry(number) },
svg("title", {}, entryPlace(entry).replaceAll("`", "")),
svg("rect", { x: left + 0.75, y: y - BOX / 2, width, height: BOX, rx: 3 }),
svg("text", { x: (left + right) / 2, y }, width > name.length * 7 + 24 ? `${sign} ${name}` : sign),
);
}
const chart = { scroller: html("div", { class: "chart" }), story: html("p", { class: "readout", role: "status" }) };
function setUpTimeline() {
const kinds = [...new Set(entries.map(kindOf))];
const keys = kinds.map((it) => html("li", {}, html("i", { class: `sign ${it}` }, KINDS[it][0]), KINDS[it][1]));
const names = rowOrder.map(([, name]) => html("li", { style: `height: ${ROW}px` }, html("span", {}, prose(name))));
const missing = page.timeline?.left_out ? ` It leaves out the last ${count(page.timeline.left_out, "call")}.` : "";
part("timeline").append(
html(
"div",
{ class: "caption" },
html(
"h2",
{},
"Timeline ",
html("span", { class: "remark" }, `Lengths follow bytes, and are not times.${missing}`),
),
html("ul", { class: "legend" }, keys),
),
html("div", { class: "streams" }, html("ul", {}, names), chart.scroller),
chart.story,
);
}
function paintTimeline() {
part("timeline").hidden = !entries.length;
if (!entries.length) return;
if (!chart.scroller.isConnected) setUpTimeline();
const spans = spansIn(chart.scroller.clientWidth - 4);
const width = Math.max(chart.scroller.clientWidth - 4, ...spans.map((it) => it.right));
const move = (/** @type {number} */ step) => () =>
chooseEntry(clamp((view.entry ?? -step) + step, 0, entries.length - 1));
const head = svg(
"marker",
{
id: "head",
viewBox: "0 0 6 6",
refX: 5,
refY: 3,
markerWidth: 7,
markerHeight: 7,
markerUnits: "userSpaceOnUse",
orient: "auto",
},
svg("path", { d: "M0 0L6 3L0 6z" }),
);
const picture = svg(
"svg",
{
width: width + 2,
height: rowOrder.length * ROW,
tabindex: 0,
role: "group",
"data-key": "chart",
"aria-label": "The calls in their order. The left and right arrows choose one.",
keydown: onKeys({ ArrowLeft: move(-1), ArrowRight: move(1) }),
},
head,
rowOrder.map((_, i) => svg("path", { class: "track", d: `M0 ${(i + 0.5) * ROW}H${width}` })),
entries.map((it, i) => entryBox(it, i, spans[i])),
arrows(spans),
);
const { scrollLeft, clientWidth } = chart.scroller;
fill(chart.scroller, picture);
const chosen = view.entry === null ? undefined : spans[view.entry];
const isHidden = chosen && (chosen.right < scrollLeft || chosen.left > scrollLeft + clientWidth);
chart.scroller.scrollLeft = isHidden ? chosen.left - clientWidth / 2 : scrollLeft;
fill(
chart.story,
view.entry === null ? "Choose a piece to see what it waits for." : entryStory(entries[view.entry]),
);
}
const SHORTCUTS = [
["k", "j", "line", moveLine],
["W", "w", "warp", (step) => chooseWarp(view.warp + step)],
["B", "b", "block", (step) => chooseBlock((view.launch?.blocks.findIndex((it) => it === view.block) ?? 0) + step)],
["P", "p", "barrier", (step) => choosePhase(view.phase + step)],
["A", "a", "array of the line", moveOperand],
["R", "r", "request of a loop", moveTurn],
];
function moveOperand(step) {
const all = operands();
const next = all.at((all.findIndex((it) => it.isChosen) + step) % all.length);
if (next) change({ operand: next.key });
}
function moveTurn(step) {
const chosen = operands().find((it) => it.isChosen);
if (chosen) chooseTurn(chosen.requests.indexOf(chosen.request) + step);
}
function switchTheme() {
const { style } = document.documentElement;
const isDark = style.colorScheme
? style.colorScheme === "dark"
: matchMedia("(prefers-color-scheme: dark)").matches;
style.colorScheme = isDark ? "light" : "dark";
change({ lane: view.lane });
}
function keyList() {
const keys = (/** @type {string[]} */ ...names) =>
html(
"dt",
{},
names.map((it) => html("kbd", {}, it)),
);
return html(
"dl",
{ id: "keys", class: "panel", popover: "auto" },
SHORTCUTS.flatMap(([back, on, what]) => [keys(on, back), html("dd", {}, `the next or the previous ${what}`)]),
[keys("Tab"), html("dd", {}, "the next control or picture")],
[keys("←", "↑", "↓", "→"), html("dd", {}, "move within the source or a picture")],
[keys("+", "-"), html("dd", {}, "zoom an array")],
[keys("Esc"), html("dd", {}, "let go of the element")],
);
}
function setUpHeading() {
const list = keyList();
const facts = [
page.launches.length === 1 && html("code", {}, launchName(page.launches[0])),
page.input && html("span", {}, page.input),
];
document.title = `${page.title} - warpbook show`;
fill(
part("heading"),
html("h1", {}, page.title),
html("p", { class: "remark" }, facts),
html("button", { popovertarget: "keys" }, "Keys"),
html("button", { id: "theme", click: switchTheme }, "Light / dark"),
list,
);
const moves = SHORTCUTS.flatMap(([back, on, , move]) => [
[back, () => move(-1)],
[on, () => move(1)],
]);
const press = onKeys({ ...Object.fromEntries(moves), "?": () => list.togglePopover() });
addEventListener("keydown", (event) => {
if (event.key === "Escape") change({ cell: null });
else if (!(event.target instanceof HTMLInputElement)) press(event);
});
}
setUpHeading();
const opening = mostTelling(page.launches.flatMap(allSteps));
if (opening) change(at(opening));
if (page.findings.length) chooseFinding(0);
painters.push(paintFindings, paintTimeline, paintToolbar, paintLanes, paintRequest, paintCards, paintSource);
const repaint = () => change({ lane: view.lane });
repaint();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
let paintedWidth = document.body.clientWidth;
new ResizeObserver(() => {
if (paintedWidth !== document.body.clientWidth) requestAnimationFrame(repaint);
paintedWidth = document.body.clientWidth;
if (parent !== window) parent.postMessage({ warpbookHeight: document.body.offsetHeight }, "*");
}).observe(document.body);
