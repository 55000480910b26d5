// Added to mdBook's own script.
"use strict";

const span = (className, textContent) =>
    Object.assign(document.createElement("span"), { className, textContent });

// Paper has nothing to click, so every hint and solution is open while the page prints.
addEventListener("beforeprint", () => {
    const folds = document.querySelectorAll("main details:not([open])");
    const setOpen = (open) => folds.forEach((fold) => (fold.open = open));
    setOpen(true);
    addEventListener("afterprint", () => setOpen(false), { once: true });
});

// On paper the stub is a page or two back, so a solution gives only the lines that it adds.
for (const code of document.querySelectorAll("details.solution pre > code")) {
    const answers = code.textContent.match(/^ *\/\/ TODO[^]*?END SOLUTION\n/gm);
    if (answers) {
        const pre = Object.assign(document.createElement("pre"), { className: "on-paper" });
        const short = pre.appendChild(code.cloneNode());
        short.textContent = answers.join("\n").replace(/^ *\/\/ (BEGIN|END) SOLUTION\n/gm, "");
        hljs.highlightBlock(short);
        code.parentElement.after(pre);
    }
}

// A paragraph that only links to a page of `warpbook show` gets that page above it, which says how tall it is.
for (const link of document.querySelectorAll('main p > a[href$=".show.html"]:only-child')) {
    const properties = { className: "show", loading: "lazy", title: link.textContent, src: link.href };
    const frame = Object.assign(document.createElement("iframe"), properties);
    link.parentElement.before(frame);
    link.append(" in a tab of its own");
    link.target = "_blank";
    addEventListener("message", ({ source, data }) => {
        if (source === frame.contentWindow) frame.style.height = `${data.warpbookHeight + 1}px`;
    });
}

// A browser may break a line after any dash, and `--` at the end of a line looks like an argument
// of its own. So these pieces of `text` keep each option whole.
const withWholeOptions = (text) =>
    text.split(/((?<![\w-])--?[a-z][\w-]*)/i).map((piece, i) => (i % 2 ? span("whole", piece) : piece));

// A command is a block, which wraps with its later lines indented.
const command = (prompt, text) => {
    const block = span("command", "");
    block.append(span("prompt", prompt), ...withWholeOptions(text.replace(/\n$/, "")));
    return block;
};

for (const code of document.querySelectorAll("code.language-sh")) {
    const commands = code.textContent.match(/(?:.*\\\n)*.+\n*/g) ?? [];
    code.replaceChildren(...commands.map((text) => command("", text)));
}

// In a `console` block, a command follows "$ " and goes on after a backslash. The rest is output.
for (const code of document.querySelectorAll("code.language-console")) {
    const pieces = code.textContent.matchAll(/^( *\$ )((?:.*\\\n)*.*\n?)|.*\n?/gm);
    code.replaceChildren(
        ...[...pieces].map(([line, prompt, text]) => (prompt ? command(prompt, text) : span("output", line))),
    );

    // mdBook's button copies the text that is showing, so hide all but the commands for that moment.
    code.parentElement.querySelector(".clip-button")?.addEventListener("click", () => {
        code.classList.add("copying");
        setTimeout(() => code.classList.remove("copying"));
    });
}

// Code in a sentence or a table stays whole if even a phone has room for it. Longer code may break
// after a dot, a slash or a bracket, so that one long name does not widen its column.
for (const code of document.querySelectorAll("main :not(pre) > code")) {
    const room = code.closest("table") ? 12 : 30;
    if (code.textContent.length <= room) {
        code.classList.add("whole");
    } else {
        const parts = code.textContent.split(/(?<=\w[./(])(?=[^\s).]{4})/);
        const pieces = parts.flatMap((part) => [document.createElement("wbr"), ...withWholeOptions(part)]);
        code.replaceChildren(...pieces.slice(1));
    }
}

// A line that ends in "11" and one that begins with "% 4" are hard to read as one sum.
const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
while (texts.nextNode()) {
    const text = texts.currentNode;
    if (!text.parentElement.closest("code, svg")) {
        const operator = /(?<=^|\w) ([×%/+−]) (?=\d|$)|(?<=^|\b[a-zA-Z]) (=) (?=\d)/g;
        text.data = text.data.replace(operator, "\u00a0$1$2\u00a0");
    }
}

// The blank has to stand out in a long stub, with every line of its comment.
for (const tag of document.querySelectorAll("main pre:not(.on-paper) .hljs-comment > .hljs-doctag")) {
    let line = tag.parentElement;
    do {
        line.classList.add("todo");
        line = /^\n *$/.test(line.nextSibling?.data) ? line.nextElementSibling : null;
    } while (line?.matches(".hljs-comment") && !line.textContent.includes("BEGIN SOLUTION"));
}
