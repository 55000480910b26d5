// Added to mdBook's own script.
"use strict";

// Paper has nothing to click, so every hint and solution is open while the page prints.
addEventListener("beforeprint", () => {
    const folds = document.querySelectorAll("main details:not([open])");
    const setOpen = (open) => folds.forEach((fold) => (fold.open = open));
    setOpen(true);
    addEventListener("afterprint", () => setOpen(false), { once: true });
});

// In a `console` block, a command follows "$ " and goes on after a backslash. The rest is output.
for (const code of document.querySelectorAll("code.language-console")) {
    const span = (className, textContent) =>
        Object.assign(document.createElement("span"), { className, textContent });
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
