// Builds elements. Strings always become text, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function table(columns, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell ?? "–")));
  return element("table", {}, row("th", columns), ...rows.map((cells) => row("td", cells)));
}

export const cameraLink = (name) => `#/camera/${encodeURIComponent(name)}`;
export const degrees = (value) => `${Math.round(value) > 0 ? "+" : ""}${Math.round(value) || 0}°`;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// A cleared drawing context in CSS pixels, with its width and height.
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.lineJoin = context.lineCap = "round";
  return [context, width, height];
}
