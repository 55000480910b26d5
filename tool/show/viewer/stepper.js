// A choice from a list, with buttons for the one before and the one after.

import { html } from "./dom.js";

/**
 * @param {string} name
 * @param {(place: number) => void} choose
 */
export function stepper(name, choose) {
    const list = html("select", { "aria-label": name, change: () => choose(list.selectedIndex) });
    /** @type {(sign: string, word: string, step: number) => HTMLButtonElement} */
    const button = (sign, word, step) => {
        const click = () => list.options[list.selectedIndex + step] && choose(list.selectedIndex + step);
        return html("button", { "aria-label": `${name}: ${word}`, click }, sign);
    };
    const [back, on] = [button("‹", "previous", -1), button("›", "next", 1)];
    const element = html("div", { class: "stepper" }, html("span", {}, name), html("div", {}, back, list, on));
    /** @type {unknown} */
    let listed;
    return {
        element,
        /**
         * @param {unknown} source The labels are asked for only when this has changed.
         * @param {() => string[]} labels
         * @param {number} place
         */
        show(source, labels, place) {
            if (source !== listed) list.replaceChildren(...labels().map((it) => new Option(it)));
            listed = source;
            list.selectedIndex = place;
            // A button that is really disabled would drop the focus.
            back.ariaDisabled = String(place <= 0);
            on.ariaDisabled = String(place >= list.length - 1);
        },
    };
}
