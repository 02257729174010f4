// Nodes, their workers, and each camera's rates and lag.

import { byId, cameraLink, element, table } from "./dom.js";

export class Cluster {
  id = "cluster";
  tiles = [];

  showStatus({ workers, cameras }) {
    const nodes = [...new Set(workers.map(({ node }) => node))].sort().map((node) => {
      const rows = workers.filter((worker) => worker.node === node).map((worker) => [
        worker.name,
        element("span", {}, element("meter", { value: worker.load, high: 0.85, optimum: 0 }), ` ${Math.round(100 * worker.load)}%`),
        worker.cameras.length > 4 ? `${worker.cameras.length} cameras` : worker.cameras.join(", ") || null,
      ]);
      return element("div", { className: "card scroll" }, element("h2", {}, `Node ${node}`), table(["Worker", "Load", "Cameras"], rows));
    });
    byId("nodes").replaceChildren(...nodes);
    const rows = cameras.map((camera) => [
      element("a", { href: cameraLink(camera.name) }, camera.name),
      element("span", { className: camera.state, title: camera.detail }, camera.state),
      camera.worker,
      ...[camera.results_per_s.toFixed(1), camera.drops_per_s.toFixed(1), `${camera.lag_s.toFixed(2)} s`, camera.backlog, camera.dead],
    ]);
    byId("camera-table").replaceChildren(table(["Camera", "State", "Worker", "Results/s", "Drops/s", "Lag", "Backlog", "Dead letters"], rows));
  }
}
