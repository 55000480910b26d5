// Uses the pages in headless Chromium, as a student would. `tests/suite/show.rs` writes them into a folder and
// runs this with that folder's name.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

let browser;
before(async () => {
    const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
    // Chromium's sandbox refuses to start for root, as which CI runs.
    browser = await puppeteer.launch({ executablePath, pipe: true, args: ["--no-sandbox"] });
});
after(() => browser.close());

/** Opens a page for `use`, and demands that it loads nothing else and has no error. */
async function visit(name, use) {
    const [page, faults] = [await browser.newPage(), []];
    const url = pathToFileURL(`${process.argv[2]}/${name}.html`).href;
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url() !== url && faults.push(request.url()));
    await page.setViewport({ width: 1440, height: 1000 });
    await page.goto(url);
    const text = (selector) => page.$eval(selector, (it) => it.innerText);
    const result = await use({
        page,
        text,
        shows: async (selector, pattern) => assert.match(await text(selector), pattern),
        count: (selector) => page.$$eval(selector, (all) => all.length),
        press: async (...keys) => {
            for (const key of keys) await page.keyboard.press(key);
        },
    });
    assert.deepEqual(faults, []);
    await page.close();
    return result;
}

/** The share of the request's picture that is in the red of waste. */
async function wasted(page) {
    const picture = await (await page.$(".wires")).screenshot({ encoding: "base64" });
    return page.evaluate(async (picture) => {
        const image = await createImageBitmap(new Blob([Uint8Array.from(atob(picture), (it) => it.charCodeAt(0))]));
        const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
        pen.drawImage(image, 0, 0);
        const { data } = pen.getImageData(0, 0, image.width, image.height);
        return data.filter((red, i) => i % 4 === 0 && red > data[i + 2] + 8).length / (data.length / 4);
    }, picture);
}

for (const [wrong, right, price, fairPrice] of [
    ["scattered", "coalesced", /▲ 32 sectors/, /✓ 4 sectors/],
    ["conflicting", "padded", /▲ 32 passes\s+That is 31 bank conflicts/, /✓ 1 pass\b/],
]) {
    test(`the ${wrong} and the ${right} kernel differ as soon as they open`, async () => {
        await visit(wrong, async ({ page, shows, count }) => {
            await shows(".verdict", price);
            assert.equal(await count("#source .wasteful"), 1);
            assert.ok((await wasted(page)) > 0.25);
        });
        await visit(right, async ({ page, shows, count }) => {
            await shows(".verdict", fairPrice);
            assert.equal(await count("#source .wasteful"), 0);
            assert.ok((await wasted(page)) < 0.02);
        });
    });
}

test("markup in the source stays text", () =>
    visit("conflicting", async ({ page, shows, count }) => {
        await shows("#source", /<\/script><!-- <img src=x/);
        assert.equal(await count("img"), 0);
        assert.equal(await page.title(), "basics/banks - warpbook show");
    }));

test("the keyboard alone reaches any block, warp, request, lane and element", () =>
    visit("coalesced", async ({ page, shows, press }) => {
        const tabTo = async (selector) => {
            for (let tabs = 0; !(await page.$(`${selector}:focus`)); tabs++) {
                assert.ok(tabs < 60, selector);
                await press("Tab");
            }
        };
        await press("b", "w", "w", "w", "W", "r");
        await tabTo(".wires");
        await press("ArrowRight", "ArrowRight");
        // Block (1, 0) begins at row 32, and warp 2 takes column 10 in its second turn: 10 * 64 + 32 + 1.
        await shows("#request .readout", /thread \(1, 2\) of block \(1, 0\)\. It reads in\[673\], in sector 84/);
        await tabTo('[data-array="in"] .map');
        await press("ArrowDown");
        await shows(
            '[data-array="in"] .history',
            /in\[737\][^]*no thread\s+Read by\s+thread \(1, 3\) of block \(1, 0\)/,
        );
        await press("a");
        await shows(".verdict", /1 sector\s+All the lanes want the same/);
        await press("k");
        await shows(".verdict", /no request/);
    }));

test("an element names its writer and its readers, and leads to them", () =>
    visit("padded", async ({ page, shows }) => {
        await page.click(".wires .lane:nth-of-type(4) rect");
        await shows(
            '[data-array="tile"] .history',
            /tile\[99\] is in bank 3\s+Written by\s+thread \(0, 3\)[^]*Read by\s+thread \(3, 0\)/,
        );
        await page.click(".history .writes");
        await shows("#request h2", /Line 28, warp 3/);

        const { x, y } = await (await page.$('[data-array="in"] canvas')).boundingBox();
        await page.mouse.click(x + 40, y + 18);
        await shows('[data-array="in"] .history', /in\[0\] is in sector 0/);
    }));

test("from barrier to barrier, half of the lanes go idle", () =>
    visit("sum", async ({ page, shows, count, press }) => {
        await page.click('tr[data-line="17"]');
        for (const threads of [64, 32, 16, 8, 4, 2, 1]) {
            await shows("#lanes h2", new RegExp(`^${threads} of the block's 128 threads go to memory on line 17`));
            assert.equal(await count(".lane.idle"), Math.max(0, 32 - threads));
            await press("p");
        }
        await shows("#request h2", /Line 21/);
    }));

test("a race opens on both threads and the element", () =>
    visit("race", async ({ page, text, shows, count }) => {
        const [message, element] = [await text(".message"), await text(".victim")];
        assert.match(element, /^part\[\d+\]$/);
        assert.equal(await count(".party"), 2);
        for (const party of [".party.reads", ".party.writes"]) {
            await page.click(party);
            const [thread, readout] = [await text(`${party} b`), await text("#request .readout")];
            assert.ok(message.includes(thread) && readout.includes(thread) && readout.includes(element), readout);
        }
        await shows('[data-array="part"] .history', /Written by[^]*Read by/);
    }));

test("an index past the end and a wrong result open on their element", async () => {
    await visit("overrun", async ({ shows, count }) => {
        await shows("#request .readout", /Lane 5 is thread 5 of block 0\. It reads a\[5\], outside the array/);
        assert.deepEqual([await count(".finding"), await count(".lane.stray")], [1, 1]);
    });
    await visit("wrong", ({ shows }) =>
        shows('[data-array="c"] .history', /c\[0\][^]*Written by\s+thread 0 of block 0/),
    );
});

test("the timeline has the streams, what orders them, and what does not", () =>
    visit("streams", async ({ page, shows, count, press }) => {
        await shows(".streams ul", /the host[^]*first[^]*second/);
        await shows("#timeline .readout", /twice.*races with fill/);
        assert.deepEqual([await count(".entry.racing"), await count(".order.race")], [2, 1]);
        await shows(".cast", /thread 0 of block 0 in twice\s+reads it[^]*v\[0\][^]*in fill\s+writes it/);
        await page.$eval(".chart svg", (it) => it.focus());
        await press("ArrowLeft");
        await shows(".operands", /^writes v/);
        await page.click(".entry.wait");
        await shows("#timeline .readout", /cudaFree on the host\. It comes after fill.* and twice/);
    }));

test("the theme follows the system and the button, in the arrays too", () =>
    visit("coalesced", async ({ page }) => {
        const isDark = () =>
            page.$eval("canvas", async (canvas) => {
                await new Promise(requestAnimationFrame);
                const ground = parseInt(getComputedStyle(document.body).backgroundColor.slice("rgb(".length));
                return [ground, canvas.getContext("2d").getImageData(0, 0, 1, 1).data[0]].map((red) => red < 128);
            });
        assert.deepEqual(await isDark(), [false, false]);
        await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
        assert.deepEqual(await isDark(), [true, true]);
        await page.click("#theme");
        assert.deepEqual(await isDark(), [false, false]);
    }));

test("no choice breaks a page, and none is wider than a phone", async () => {
    for (const name of ["overrun", "race", "streams"]) {
        await visit(name, async ({ page, press }) => {
            await page.setViewport({ width: 390, height: 800 });
            await press(..."jjjjjwbparkkkkkkkkkkWBPAR", "Escape");
            await page.$$eval("tr.live, .stepper button, .zoom button", (all) => all.forEach((it) => it.click()));
            assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), name);
        });
    }
});
