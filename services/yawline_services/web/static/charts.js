// The small charts of one track.

import { degrees, surface } from "./dom.js";

export const HISTORY_S = 30;

const [ACCENT, QUIET, LINE] = ["#4cc2f1", "#93a1b3", "#2a3441"];
const ANGLES = { yaw_deg: ACCENT, pitch_deg: "#faaa46", roll_deg: "#e682dc" };
// Runs of iBUG points: first, last, and whether the run is closed.
const OUTLINES = [[0, 16], [17, 21], [22, 26], [27, 30], [31, 35], [36, 41, true], [42, 47, true], [48, 59, true], [60, 67, true]];

// `samples` holds [age in seconds, pose or undefined].
export function drawHistory(canvas, samples) {
  const [context, width, height] = surface(canvas);
  const x = (age) => width - ((width - 40) * age) / HISTORY_S;
  const y = (angle) => height / 2 - ((height / 2 - 8) * angle) / 90;
  for (const angle of [-90, -45, 0, 45, 90]) {
    text(context, degrees(angle), 16, y(angle) + 4);
    stroke(context, [[40, y(angle)], [width, y(angle)]], LINE, 1);
  }
  for (const [name, colour] of Object.entries(ANGLES)) {
    stroke(context, samples.map(([age, pose]) => pose && [x(age), y(pose[name])]), colour, 2);
  }
}

export function drawPosterior(canvas, face) {
  const [context, width, height] = surface(canvas);
  if (!face?.codebook) return text(context, why(face, "codebook"), width / 2, height / 2);
  face.codebook.posterior.forEach((share, index) => {
    const [centre, bar] = [(width * (index + 0.5)) / 5, Math.max(1, share * (height - 36))];
    context.fillStyle = ACCENT;
    context.fillRect(centre - width / 14, height - 18 - bar, width / 7, bar);
    text(context, `${Math.round(100 * share)}%`, centre, height - 23 - bar);
    text(context, degrees(45 * index - 90), centre, height - 2);
  });
}

export function drawLandmarks(canvas, face) {
  const [context, width, height] = surface(canvas);
  const shapes = [["landmarks", face?.landmarks, 0, 0.95, QUIET], ["frontal", face?.frontal?.points, 17, 0.72, ACCENT]];
  shapes.forEach(([field, points, first, share, colour], index) => {
    const centre = width * (0.25 + 0.5 * index);
    if (!points) return text(context, why(face, field), centre, height / 2);
    const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]).filter(Number.isFinite));
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const scale = (share * Math.min(height, width / 2)) / Math.max(right - left, bottom - top);
    const placed = points.map(([x, y]) => x !== null && y !== null && [centre + (x - (left + right) / 2) * scale, height / 2 + (y - (top + bottom) / 2) * scale]);
    for (const [start, end, closed] of OUTLINES.filter(([start]) => start >= first)) {
      const run = placed.slice(start - first, end - first + 1);
      stroke(context, closed ? [...run, run[0]] : run, colour, 1.6);
    }
  });
}

const why = (face, field) => face?.reasons[field]?.replaceAll("_", " ") ?? "";

function text(context, words, x, y) {
  [context.fillStyle, context.textAlign] = [QUIET, "center"];
  context.fillText(words, x, y);
}

// A missing point breaks the line.
function stroke(context, points, colour, lineWidth) {
  [context.strokeStyle, context.lineWidth] = [colour, lineWidth];
  context.beginPath();
  points.forEach((point, index) => point && context[points[index - 1] ? "lineTo" : "moveTo"](...point));
  context.stroke();
}
