// What Warpbook has written into the page. `tool/show/page.rs` says what each field means, and so do
// `crates/sim/src/trace` for a launch and `crates/runtime/src/serve/usage/chart.rs` for the timeline.

import { part } from "./dom.js";

/** @typedef {{file: string, line: number}} Site */
/** @typedef {"reads" | "writes" | "updates"} Verb */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {string} input
 * @property {[name: string, text: string][]} files
 * @property {Finding[]} findings
 * @property {[array: string, byte: number] | null} wrong
 * @property {string[]} notes
 * @property {string[]} headings
 * @property {Launch[]} launches
 * @property {number} left_out
 * @property {{rows: string[], entries: Entry[], left_out: number} | null} timeline
 */

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} message
 * @property {string} cure
 * @property {{site: Site, label: string}[]} places
 * @property {string | null} input
 */

/**
 * @typedef {object} Launch
 * @property {string} kernel
 * @property {{grid: number[], block: number[]}} shape
 * @property {(Site | null)[]} sites
 * @property {[site: number, counts: number[]][]} counts
 * @property {TracedArray[]} arrays
 * @property {{site: number, lanes: number, touch: Touch | null}[]} forms
 * @property {Block[]} blocks
 * @property {Suspect[]} suspects
 * @property {boolean} is_cut
 * @property {boolean} is_unoptimised
 */

/**
 * @typedef {object} TracedArray
 * @property {number} id
 * @property {string} name
 * @property {"global" | "shared" | "constant" | "local"} memory
 * @property {number} bytes
 * @property {number} element
 * @property {number[]} dimensions
 * @property {number | null} columns
 * @property {number} skew
 */

/** @typedef {{array: number, verb: Verb, bytes: number, offsets: number[], cost: number}} Touch */
/** @typedef {[warp: number, phase: number, steps: [form: number, start: number][]]} Run */
/** @typedef {{index: number, barriers: number[], runs: Run[]}} Block */
/** @typedef {{block: number, thread: number, site: number, verb: Verb | null}} Involved */
/** @typedef {{clue: string, threads: Involved[], element: [array: number, byte: number] | null}} Suspect */

/**
 * @typedef {object} Entry
 * @property {"kernel" | "copy" | "fill" | "callback" | "record" | "wait"} deed
 * @property {number} row
 * @property {string} call
 * @property {Site | null} site
 * @property {number} start
 * @property {number} end
 * @property {[device: number, engine: string] | null} engine
 * @property {number[]} after
 * @property {number | null} launch
 * @property {string} subject
 * @property {{earlier: number, place: [array: string, byte: number]} | null} race
 */

/** @type {Page} */
export const page = JSON.parse(part("data").textContent ?? "");

/** The pieces of a program's timeline. A kernel file has none. */
export const entries = page.timeline?.entries ?? [];

/**
 * A line as a string, which can be compared and looked up. Code with no line has the empty one.
 * @param {Site | null} site
 */
export function lineOf(site) {
    return site ? `${site.line}:${site.file}` : "";
}

/**
 * As in "line 24", with the file if there are several.
 * @param {string} line
 */
export function lineName(line) {
    const file = page.files.length > 1 ? ` of ${fileOf(line)}` : "";
    return line ? `line ${parseInt(line)}${file}` : "library code";
}

const linesByFile = new Map(page.files.map(([name, text]) => [name, text.split("\n")]));

/** @param {string} line */
export function textOf(line) {
    return linesByFile.get(fileOf(line))?.[parseInt(line) - 1] ?? "";
}

/** @param {string} line */
function fileOf(line) {
    return line.slice(line.indexOf(":") + 1);
}
