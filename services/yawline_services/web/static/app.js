// Chooses the view and polls for it. A request starts only when the one before has ended, and none while the tab is hidden.

import { Camera } from "./camera.js";
import { Cluster } from "./cluster.js";
import { byId, counted } from "./dom.js";
import { Wall } from "./wall.js";

const wall = new Wall();
let view, status, needsToken;

async function get(path, query = []) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (response.status === 401) {
    sessionStorage.removeItem("token");
    needsToken = true;
    route();
    throw new Error("That token is not the right one.");
  }
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function route() {
  const [, page, name] = location.hash.match(/^#?\/?([a-z]*)\/?(.*)$/);
  view = needsToken ? null : page === "camera" && name ? new Camera(decodeURIComponent(name), get) : page === "cluster" ? new Cluster() : wall;
  for (const id of ["wall", "camera", "cluster"]) byId(id).hidden = id !== view?.id;
  byId("login").hidden = !needsToken;
  byId("to-wall").ariaCurrent = page !== "cluster";
  byId("to-cluster").ariaCurrent = page === "cluster";
  if (status) view?.showStatus(status)?.catch(warn);
}

function warn(problem) {
  byId("alert").hidden = !problem;
  byId("alert").textContent = problem instanceof TypeError ? "The service does not answer. Trying again." : (problem?.message ?? problem);
}

async function refreshStatus() {
  status = await get("status");
  const online = status.cameras.filter(({ state }) => state === "online").length;
  const rate = status.cameras.reduce((sum, camera) => sum + camera.results_per_s, 0);
  const cameras = `${online} of ${counted(status.cameras.length, "camera")} online`;
  byId("summary").textContent = `${cameras} · ${counted(status.workers.length, "worker")} · ${rate.toFixed(0)} results/s`;
  warn(status.outage);
  await view?.showStatus(status);
}

async function refreshTiles() {
  const [shown, { tiles }] = [view, view];
  if (!tiles.length || status?.outage) return;
  const fresh = await get("live", tiles.flatMap(({ name, stamp }) => [["camera", name], ["seen", stamp]]));
  for (const tile of tiles.filter(({ name }) => shown === view && Object.hasOwn(fresh, name))) {
    await tile.show(fresh[tile.name]);
    shown.showResult?.(fresh[tile.name].result);
  }
}

async function poll(refresh, pauseMs) {
  for (;;) {
    if (view && !document.hidden) await refresh().catch(warn);
    await new Promise((resume) => setTimeout(resume, pauseMs()));
  }
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value);
  needsToken = false;
  route();
};

const access = await (await fetch("access")).text();
if (access === "closed") {
  warn("Beyond loopback, this page needs a token. Start the service with YAWLINE_TOKEN set.");
} else {
  needsToken = access === "token" && !sessionStorage.getItem("token");
  addEventListener("hashchange", route);
  route();
  poll(refreshStatus, () => 1000);
  poll(refreshTiles, () => 90 + 15 * (view?.tiles.length ?? 0));
}
