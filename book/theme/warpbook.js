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

// In a `console` block, a command follows "$ " and goes on after a backslash. The rest is output.
for (const code of document.querySelectorAll("code.language-console")) {
    const pieces = code.textContent.matchAll(/^( *\$ )((?:.*\\\n)*.*\n?)|.*\n?/gm);
    code.replaceChildren(
        ...[...pieces].flatMap(([line, prompt, command]) =>
            prompt ? [span("prompt", prompt), command] : [span("output", line)],
        ),
    );

    // mdBook's button copies the text that is showing, so hide all but the commands for that moment.
    code.parentElement.querySelector(".clip-button")?.addEventListener("click", () => {
        code.classList.add("copying");
        setTimeout(() => code.classList.remove("copying"));
    });
}

// A browser may break a line after any dash. A command should not break inside an option, since
// `--` at the end of a line would look like an argument of its own.
for (const code of document.querySelectorAll("code.language-sh")) {
    const pieces = code.textContent.split(/(--\S*)/);
    code.replaceChildren(...pieces.map((piece, i) => (i % 2 ? span("whole", piece) : piece)));
}

// Code in a sentence stays whole if even a phone has room for it.
for (const code of document.querySelectorAll("main :is(p, li) > code")) {
    code.classList.toggle("whole", code.textContent.length <= 30);
}
