// A program's streams, with their copies and launches, and arrows for the waits that order them.
//
// The simulator has no clock. A piece is as long as its bytes, and starts as soon as its stream, its
// waits and its engine let it.

import { entries, lineName, lineOf, page } from "./data.js";
import { clamp, classes, count, fill, html, onKeys, part, prose, svg } from "./dom.js";
import { chooseEntry, chooseLine, view } from "./view.js";

/** @import {Entry} from "./data.js" */

const ROW = 36;
const BOX = 22;
/** The width of something that takes no time, and the least of what does. */
const POINT = 14;
const LEAST_PIECE = 16;

/** Each kind of entry has a sign, and words for the legend. */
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

/** The host's row comes first. */
const rowOrder = [...(page.timeline?.rows ?? []).entries()].sort(
    ([, a], [, b]) => Number(b === "the host") - Number(a === "the host"),
);

/**
 * @param {Entry} entry
 * @returns {keyof KINDS}
 */
function kindOf({ deed, engine }) {
    return deed === "copy" && (engine?.[1] === "upload" || engine?.[1] === "download") ? engine[1] : deed;
}

/** @param {Entry} entry */
function middleOf(entry) {
    return (rowOrder.findIndex(([row]) => row === entry.row) + 0.5) * ROW;
}

/**
 * Where each entry begins and ends. A moment is stretched to hold all that happens in it.
 * @param {number} room
 */
function spansIn(room) {
    const times = [...new Set(entries.flatMap((it) => [it.start, it.end]))].sort((a, b) => a - b);
    const points = Map.groupBy(
        entries.filter((it) => it.start === it.end),
        (it) => it.start,
    );
    const crowds = times.map((time) => [...Map.groupBy(points.get(time) ?? [], (it) => it.row).values()]);
    const pauses = crowds.map((rows) => Math.max(0, ...rows.map((it) => it.length)) * POINT);
    const lengths = times.map((time, i) => (times[i + 1] ?? time) - time);
    // A gap needs its least width only if a piece fills no more than that gap.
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

/** @param {Entry} entry */
function entryName({ deed, call, subject }) {
    return deed === "kernel" && subject ? subject : `\`${call}\`${subject ? ` ${subject}` : ""}`;
}

/** @param {Entry} entry */
function entryPlace(entry) {
    return `${entryName(entry)} in ${page.timeline?.rows[entry.row]}`.replace(/ in the host$/, " on the host");
}

/**
 * What the entry is, and why it does not start sooner.
 * @param {Entry} entry
 */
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

/**
 * The arrows from other rows. One that only repeats what its row has waited for shows when it is chosen.
 * @param {{left: number, right: number}[]} spans
 */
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

/**
 * @param {Entry} entry
 * @param {number} number
 * @param {{left: number, right: number}} span
 */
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

export function paintTimeline() {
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
