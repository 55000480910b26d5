// The source, with each line's counts and the lanes of the chosen warp that run it.

import { WASTEFUL, excessOf } from "./cost.js";
import { entries, lineOf, page } from "./data.js";
import { classes, clamp, figure, fill, html, onKeys, part, prose } from "./dom.js";
import { laneStrip } from "./lanes.js";
import { allSteps, arrayOf, isRequest, widthOf } from "./trace.js";
import { chooseLine, phaseSteps, view } from "./view.js";

/** @import {Launch} from "./data.js" */

const KEYWORDS =
    "__\\w+__|auto|bool|break|case|char|const|constexpr|continue|do|double|else|extern|float[234]?|for|if|int[234]?|long|" +
    "return|short|size_t|sizeof|static|struct|switch|template|typename|unsigned|using|void|volatile|while";
const TOKEN = new RegExp(
    `(?<comment>//.*|/\\*[^]*?(?:\\*/|$(?![^])))|(?<literal>"(?:\\\\.|[^"\\\\\\n])*"|\\b\\d[\\w.]*)|(?<keyword>#\\w+|\\b(?:${KEYWORDS})\\b)|\\w+|[^]`,
    "g",
);

/** More headings than this are turned upright, to leave room for the code. */
const MOST_LEVEL_HEADINGS = 5;

/** The count that wasteful requests to each memory swell. */
const SWOLLEN = { global: "global\nsectors", shared: "bank\nconflicts", constant: "", local: "" };

/** @type {Map<string, {row: HTMLElement, strip: HTMLElement}>} The lines that can be chosen, in their order. */
const choosable = new Map();
/** @type {{launch: Launch | undefined} | undefined} What the table was made for. */
let tabulated;
let revealed = "";

/**
 * The lines of a file, with comments, literals and keywords marked.
 * @param {string} text
 */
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
        // A long line goes on below its own start.
        line.style.setProperty("--indent", `${Math.min((line.textContent ?? "").search(/\S|$/), 24) + 2}ch`);
    }
    return lines;
}

const listings = page.files.map(([name, text]) => ({ name, lines: highlighted(text) }));

/**
 * Each line's counts. Several of the compiler's sites may be one line.
 * @param {Launch | undefined} launch
 */
function countsByLine(launch) {
    /** @type {Map<string, number[]>} */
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

/**
 * The lines whose requests to some memory are wasteful on average, each with the heading that shows it.
 * @param {Launch | undefined} launch
 */
function wastefulCounts(launch) {
    const requests = (launch ? allSteps(launch) : []).filter(isRequest).filter((it) => it.touch.verb !== "updates");
    const groups = [...Map.groupBy(requests, (it) => SWOLLEN[arrayOf(it).memory] + it.line)];
    const wasteful = groups.filter(
        ([, all]) => all.reduce((sum, it) => sum + excessOf(it), 0) >= WASTEFUL * all.length,
    );
    return new Set(wasteful.map(([key]) => key));
}

/** @param {Launch | undefined} launch */
function tabulate(launch) {
    const [counts, wasteful] = [countsByLine(launch), wastefulCounts(launch)];
    const columns = [...page.headings.keys()].filter((i) => [...counts.values()].some((it) => it[i]));
    const places = page.findings.flatMap(({ kind, places }) =>
        places.map((it) => ({ line: lineOf(it.site), label: it.label || kind })),
    );
    const sites = [...page.launches.flatMap((it) => it.sites), ...entries.map((it) => it.site)];
    const live = new Set([...sites.map(lineOf), ...places.map((it) => it.line)]);

    /** @type {(line: string, code: HTMLElement) => HTMLElement} */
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
    // Where there is no room for both, the code goes before the counts.
    part("source").scrollLeft = part("source").scrollWidth;
}

/** @param {number} step */
export function moveLine(step) {
    const lines = [...choosable.keys()];
    if (lines.length) chooseLine(lines[clamp(lines.indexOf(view.line) + step, 0, lines.length - 1)]);
}

/**
 * Scrolls the source, and not the page, until the row is in sight.
 * @param {HTMLElement} row
 */
function revealRow(row) {
    const [frame, own] = [part("source"), row].map((it) => it.getBoundingClientRect());
    if (own.top < frame.top + 72 || own.bottom > frame.bottom - 24) {
        part("source").scrollTop += own.top - frame.top - frame.height / 2;
    }
}

export function paintSource() {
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
    // Lines wrap anew at another width, and in a folded frame there is none.
    const sight = `${view.line} ${part("source").offsetWidth}`;
    if (chosen && revealed !== sight) revealRow(chosen);
    revealed = sight;
}
