// Making elements. Text only ever goes in as text, so nothing in a student's file can become markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function nodes(children) {
    const present = children.flat().filter((it) => it || it === 0);
    return present.map((it) => (it instanceof Node ? it : String(it)));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens to the event of that name.
 * @param {Child[]} children
 * @returns {E}
 */
function furnish(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") element.addEventListener(name, value);
        else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
    }
    element.append(...nodes(children));
    return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
    return furnish(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
    return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * A part of `page.html`.
 * @param {string} id
 */
export function part(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Replaces what a container holds. The focus goes to the new element with the same `data-key`.
 * @param {Element} container
 * @param {Child[]} children
 */
export function fill(container, ...children) {
    const focused = document.activeElement;
    const key = container.contains(focused) && focused?.getAttribute("data-key");
    container.replaceChildren(...nodes(children));
    const heir = key && container.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (heir instanceof HTMLElement || heir instanceof SVGElement) heir.focus({ preventScroll: true });
}

/**
 * The class attribute with those names that apply.
 * @param {Record<string, unknown>} names
 */
export function classes(names) {
    return Object.keys(names)
        .filter((name) => names[name])
        .join(" ");
}

/**
 * A listener that does what a key stands for, in place of the browser.
 * @param {Record<string, () => void>} actions
 * @returns {(event: KeyboardEvent) => void}
 */
export function onKeys(actions) {
    return (event) => {
        if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
        event.preventDefault();
        actions[event.key]();
    };
}

/**
 * A sentence whose `backticks` mark code.
 * @param {string} text
 */
export function prose(text) {
    return text.split("`").map((piece, i) => (i % 2 ? html("code", {}, piece) : piece));
}

/** @param {number} number */
export function figure(number) {
    return number.toLocaleString("en-US");
}

/**
 * As in "1 sector" and "4 sectors".
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
    return `${figure(number)} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

/**
 * @param {number} number
 * @param {number} least
 * @param {number} most
 */
export function clamp(number, least, most) {
    return Math.max(least, Math.min(number, most));
}

/**
 * The whole numbers below `length`.
 * @param {number} length
 */
export function range(length) {
    return Array.from({ length }, (_, i) => i);
}
