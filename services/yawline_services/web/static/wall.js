// The wall of cameras. Only one page of it is drawn and watched at a time.

import { byId } from "./dom.js";
import { Tile } from "./tile.js";

const PAGE_SIZE = 24;

export class Wall {
  id = "wall";
  tiles = [];
  page = 0;

  constructor() {
    const turnTo = (page) => {
      this.page = page;
      if (this.status) this.showStatus(this.status);
    };
    byId("search").oninput = byId("only-offline").onchange = () => turnTo(0);
    byId("previous").onclick = () => turnTo(this.page - 1);
    byId("next").onclick = () => turnTo(this.page + 1);
  }

  showStatus(status) {
    this.status = status;
    const [text, onlyOffline] = [byId("search").value.toLowerCase(), byId("only-offline").checked];
    const matching = status.cameras.filter(({ name, state }) => name.toLowerCase().includes(text) && !(onlyOffline && state === "online"));
    const pages = Math.max(1, Math.ceil(matching.length / PAGE_SIZE));
    this.page = Math.min(this.page, pages - 1);
    const shown = matching.slice(this.page * PAGE_SIZE, (this.page + 1) * PAGE_SIZE);
    const tiles = shown.map(({ name }) => this.tiles.find((tile) => tile.name === name) ?? new Tile(name, true));
    tiles.forEach((tile, index) => tile.showStatus(shown[index]));
    if (tiles.length !== byId("tiles").children.length || tiles.some((tile, index) => tile !== this.tiles[index])) {
      byId("tiles").replaceChildren(...tiles.map((tile) => tile.root));
    }
    this.tiles = tiles;
    byId("tiles").classList.toggle("many", status.cameras.length > 9);
    byId("empty").hidden = status.cameras.length > 0;
    byId("wall-tools").hidden = !status.cameras.length;
    byId("no-match").hidden = !status.cameras.length || matching.length > 0;
    byId("pager").hidden = pages === 1;
    byId("page").textContent = `${this.page + 1} of ${pages}`;
    [byId("previous").disabled, byId("next").disabled] = [this.page === 0, this.page === pages - 1];
  }
}
