// Puts the panels together, and opens the page on its first finding or its most wasteful request.

import { paintCards } from "./cards.js";
import { page } from "./data.js";
import { chooseFinding, paintFindings } from "./findings.js";
import { setUpHeading } from "./heading.js";
import { paintLanes } from "./lanes.js";
import { paintRequest } from "./request.js";
import { paintSource } from "./source.js";
import { paintTimeline } from "./timeline.js";
import { paintToolbar } from "./toolbar.js";
import { allSteps } from "./trace.js";
import { at, change, mostTelling, painters, view } from "./view.js";

setUpHeading();
const opening = mostTelling(page.launches.flatMap(allSteps));
if (opening) change(at(opening));
if (page.findings.length) chooseFinding(0);

// The source comes last: how far it must scroll depends on the room that the others leave.
painters.push(paintFindings, paintTimeline, paintToolbar, paintLanes, paintRequest, paintCards, paintSource);
const repaint = () => change({ lane: view.lane });
repaint();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);

let paintedWidth = document.body.clientWidth;
new ResizeObserver(() => {
    if (paintedWidth !== document.body.clientWidth) requestAnimationFrame(repaint);
    paintedWidth = document.body.clientWidth;
    // A book or a notebook that holds the page in a frame can fit the frame to it.
    if (parent !== window) parent.postMessage({ warpbookHeight: document.body.offsetHeight }, "*");
}).observe(document.body);
