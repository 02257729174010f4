// One camera: its picture, and one track's angles, posterior and landmarks.

import { drawHistory, drawLandmarks, drawPosterior, HISTORY_S } from "./charts.js";
import { byId, degrees, element, table } from "./dom.js";
import { Tile } from "./tile.js";

export class Camera {
  id = "camera";
  results = [];

  constructor(name, get) {
    this.get = get;
    this.tiles = [new Tile(name, false)];
    byId("view").replaceChildren(this.tiles[0].root);
    for (const id of ["tracks", "angles", "events"]) byId(id).replaceChildren();
  }

  async showStatus(status) {
    const [tile] = this.tiles;
    tile.showStatus(status.cameras.find(({ name }) => name === tile.name) ?? { state: "offline", detail: "there is no such camera" });
    const events = await this.get("events", [["camera", tile.name]]);
    const rows = events.map((event) => [
      event.time_s > 1e9 ? new Date(event.time_s * 1000).toLocaleTimeString() : `${event.time_s.toFixed(1)} s`,
      `#${event.track_id}`,
      event.type === "attention_start" ? `turned to ${event.target}` : `faced ${event.target} for ${event.dwell_s.toFixed(1)} s`,
    ]);
    const none = element("span", { className: "quiet" }, "None yet. Events need targets in the camera's settings.");
    byId("events").replaceChildren(rows.length ? table(["Time", "Track", "Event"], rows) : none);
  }

  showResult(result) {
    const isRecent = ({ time_s }) => time_s <= result.time_s && time_s > result.time_s - HISTORY_S;
    this.results = [...this.results.filter(isRecent).slice(-1000), result];
    const faces = result.faces.filter((face) => face.pose);
    const face = faces.find(({ track_id }) => track_id === this.track) ?? faces[0];
    this.track = face?.track_id ?? this.track;
    this.showTracks(faces.slice(0, 12).map(({ track_id }) => track_id));
    const readings = face ? { Yaw: face.pose.yaw_deg, Pitch: face.pose.pitch_deg, Roll: face.pose.roll_deg, Class: face.pose_class } : {};
    byId("angles").replaceChildren(...Object.entries(readings).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, degrees(value))]));
    drawPosterior(byId("posterior"), face);
    drawLandmarks(byId("landmarks"), face);
    const poseIn = ({ faces }) => faces.find(({ track_id }) => track_id === this.track)?.pose;
    drawHistory(byId("history"), this.results.map((each) => [result.time_s - each.time_s, poseIn(each)]));
  }

  showTracks(ids) {
    // Buttons are kept while nothing changes, or a click could not finish.
    const key = JSON.stringify([ids, this.track]);
    if (key === this.tracksKey) return;
    this.tracksKey = key;
    const buttons = ids.map((id) => element("button", { ariaPressed: id === this.track, onclick: () => (this.track = id) }, `#${id}`));
    byId("tracks").replaceChildren(...(ids.length ? buttons : [element("span", { className: "quiet" }, "Nobody in view")]));
  }
}
