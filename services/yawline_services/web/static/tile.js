// One camera's picture, with each face's box, direction, class and track.

import { cameraLink, counted, degrees, element, surface } from "./dom.js";

const COLOURS = ["#4cc2f1", "#5ad278", "#faaa46", "#e682dc", "#e6e66e", "#fa8282"];

export class Tile {
  constructor(name, isLink) {
    this.name = name;
    this.stamp = "";
    this.canvas = element("canvas", { role: "img", ariaLabel: name });
    this.mark = element("div", { className: "mark" });
    this.facts = element("span", { className: "facts" });
    const caption = element("div", { className: "caption" }, element("span", { className: "name" }, name), this.facts);
    this.root = element(isLink ? "a" : "div", isLink ? { href: cameraLink(name) } : {}, this.canvas, this.mark, caption);
  }

  showStatus(camera) {
    this.root.className = `tile ${camera.state}`;
    this.mark.replaceChildren(element("b", {}, camera.state), camera.detail);
    const simulated = camera.source?.startsWith("sim:") ? ["simulated"] : [];
    const rates = camera.state === "online" ? [counted(camera.tracks, "track"), `${camera.results_per_s.toFixed(0)} a second`] : [];
    this.facts.textContent = [...simulated, ...rates].join(" · ");
  }

  async show({ stamp, result, picture }) {
    this.stamp = stamp;
    const image = picture && element("img", { src: `data:image/jpeg;base64,${picture}` });
    await image?.decode();
    const faces = result.faces.filter((face) => face.box && face.pose);
    const [context, width, height] = surface(this.canvas);
    // Landmark messages have no frame, so the view grows to hold what it has seen.
    this.reach = Math.max(this.reach ?? 1, ...faces.flatMap(({ box: [x, y, w, h] }) => [1.2 * (x + w), (1.2 * 16 * (y + h)) / 9]));
    const [frameWidth, frameHeight] = [result.width ?? this.reach, result.height ?? (this.reach * 9) / 16];
    const scale = Math.min(width / frameWidth, height / frameHeight);
    context.translate((width - scale * frameWidth) / 2, (height - scale * frameHeight) / 2);
    if (image) context.drawImage(image, 0, 0, scale * frameWidth, scale * frameHeight);
    for (const face of faces) drawFace(context, face, scale);
  }
}

function drawFace(context, face, scale) {
  const [left, top, width, height] = face.box.map((value) => value * scale);
  context.strokeStyle = context.fillStyle = COLOURS[Math.abs(Number(face.track_id) | 0) % COLOURS.length];
  context.lineWidth = 1.5;
  context.strokeRect(left, top, width, height);

  // The head faces along R · (0, 0, −1).
  const [x, y, z, w] = face.pose.quaternion;
  const length = 1.2 * Math.max(width, height);
  const [dx, dy] = [-2 * (x * z + y * w) * length, -2 * (y * z - x * w) * length];
  const [tipX, tipY] = [left + width / 2 + dx, top + height / 2 + dy];
  const [angle, barb] = [Math.atan2(dy, dx), Math.min(9, Math.hypot(dx, dy) / 2)];
  context.lineWidth = 2.5;
  context.beginPath();
  for (const [fromX, fromY] of [[dx, dy], ...[-0.5, 0.5].map((turn) => [barb * Math.cos(angle + turn), barb * Math.sin(angle + turn)])]) {
    context.moveTo(tipX - fromX, tipY - fromY);
    context.lineTo(tipX, tipY);
  }
  context.stroke();

  const [label, labelTop] = [`#${face.track_id}  ${degrees(face.pose_class)}`, Math.max(0, top - 17)];
  context.fillRect(left - 0.75, labelTop, context.measureText(label).width + 8, 17);
  context.fillStyle = "#0e1319";
  context.fillText(label, left + 3, labelTop + 13);
}
