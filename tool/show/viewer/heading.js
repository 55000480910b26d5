// The page's title, its theme, and the keys that work anywhere on it.

import { page } from "./data.js";
import { fill, html, onKeys, part } from "./dom.js";
import { moveLine } from "./source.js";
import { launchName } from "./trace.js";
import { change, chooseBlock, choosePhase, chooseTurn, chooseWarp, operands, view } from "./view.js";

/** @type {[back: string, on: string, what: string, move: (step: number) => void][]} */
const SHORTCUTS = [
    ["k", "j", "line", moveLine],
    ["W", "w", "warp", (step) => chooseWarp(view.warp + step)],
    ["B", "b", "block", (step) => chooseBlock((view.launch?.blocks.findIndex((it) => it === view.block) ?? 0) + step)],
    ["P", "p", "barrier", (step) => choosePhase(view.phase + step)],
    ["A", "a", "array of the line", moveOperand],
    ["R", "r", "request of a loop", moveTurn],
];

/** @param {number} step */
function moveOperand(step) {
    const all = operands();
    const next = all.at((all.findIndex((it) => it.isChosen) + step) % all.length);
    if (next) change({ operand: next.key });
}

/** @param {number} step */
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

export function setUpHeading() {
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
