"""A simulated camera: rendered people who walk and turn their heads in a room, with their true poses."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from yawline import crops, geometry
from yawline.arrays import Array
from yawline.frame import Size, halve
from yawline.modelfiles import load_arrays
from yawline_services.simulation.heads import PX_PER_CM, SPRITE_PX, Head
from yawline_services.simulation.paint import Painter

HEADS_FILE = Path(__file__).with_name("heads.npz")

_CLOTHES_BGR = [(120, 72, 40), (60, 60, 150), (70, 110, 60), (60, 55, 55), (40, 130, 190), (130, 80, 110)]

type Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Person:
    """Functions of time in seconds: the head's place in metres from the camera, in level axes, and its world pose."""

    look: int
    place_m: Callable[[float], Triple | None]
    angles_deg: Callable[[float], Triple]


class Truth(NamedTuple):
    person: int
    centre_px: tuple[float, float]
    rotation: geometry.Quaternion
    """Relative to the line of sight."""
    world_rotation: geometry.Quaternion


@cache
def _mesh() -> dict[str, Array]:
    stored = load_arrays(HEADS_FILE, "heads")
    return stored | {
        "vertices": stored["vertices"].astype(np.float32),
        "triangles": stored["triangles"].astype(np.int32),
    }


@cache
def _painter() -> Painter:
    return Painter(*(_mesh()[name] for name in ("vertices", "triangles", "is_eyeball", "landmark_indices")))


def neutral_landmarks() -> Array:
    """(68, 3), in centimetres."""
    return np.asarray(_mesh()["vertices"][_mesh()["landmark_indices"]])


@cache
def head(look: int) -> Head:
    """The same head for the same number."""
    rng, modes = np.random.default_rng(look), _mesh()["identity"]
    vertices = _mesh()["vertices"] + np.tensordot(rng.normal(size=len(modes)), modes, 1).astype(np.float32)
    return _painter().head(vertices, _painter().drawn_face(rng), rng)


class Scene:
    def __init__(
        self,
        people: Sequence[Person],
        size: Size = (640, 360),
        fov_deg: float = 60,
        mount_deg: Triple = (0, 0, 0),
        wall_bgr: Triple = (176, 182, 186),
    ) -> None:
        self.people, self.size, self.fov_deg, self.mount_deg = people, size, fov_deg, mount_deg
        focal = size[0] / 2 / math.tan(math.radians(fov_deg) / 2)
        self._matrix = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
        self._camera_from_world = geometry.world_from_camera(*mount_deg).T
        self._room = self._draw_room(np.array(wall_bgr))

    def render(self, time_s: float) -> tuple[Array, list[Truth]]:
        """A BGR frame, and the truth about each head whose centre is in it."""
        image, truths = self._room.copy(), []
        placed = [(np.array(at), index) for index, person in enumerate(self.people) if (at := person.place_m(time_s))]
        for place, index in sorted(placed, key=lambda pair: -np.linalg.norm(pair[0])):
            person, seen = self.people[index], self._camera_from_world @ place
            if seen[2] < 0.25:
                continue
            camera_from_view = geometry.matrix_from_quaternion(geometry.toward(seen.tolist()))
            world_rotation = geometry.rotation_matrices(person.angles_deg(time_s))
            rotation = camera_from_view.T @ self._camera_from_world @ world_rotation
            self._draw_body(image, place, _CLOTHES_BGR[person.look % len(_CLOTHES_BGR)])
            span = SPRITE_PX / PX_PER_CM / 100 / np.linalg.norm(seen)
            _draw_sprite(image, head(person.look).render(rotation), self._matrix @ camera_from_view * [span, span, 1])
            x, y = self._project(place[None])[0].tolist()
            if 0 <= x < self.size[0] and 0 <= y < self.size[1]:
                truths.append(
                    Truth(
                        index,
                        (x, y),
                        *(geometry.quaternion_from_matrix(r.tolist()) for r in (rotation, world_rotation)),
                    )
                )
        return image, truths

    def _project(self, world_m: Array) -> Array:
        seen = world_m @ self._camera_from_world.T @ self._matrix.T
        return np.asarray(seen[:, :2] / np.maximum(seen[:, 2:], 0.05))

    def _draw_body(self, image: Array, place_m: Array, colour: tuple[int, int, int]) -> None:
        half = np.array([[0.075, 0.095], [0.17, 0.135], [0.215, 0.19], [0.24, 0.45], [0.2, 0.85], [0.15, 1.55]])
        outline = np.vstack([half, half[::-1] * [-1, 1]])
        corners = self._project(place_m + np.column_stack([outline, np.full(len(outline), 0.05)]))
        cv2.fillPoly(image, [(corners * 16).astype(np.int32)], colour, cv2.LINE_AA, 4)

    def _draw_room(self, wall_bgr: Array) -> Array:
        """A tiled floor and a panelled wall, seen from about where such a camera would hang."""
        rows, columns = np.mgrid[: self.size[1], : self.size[0]].astype(np.float32) + 0.5
        world_from_pixel = (self._camera_from_world.T @ np.linalg.inv(self._matrix)).astype(np.float32)
        x, y, z = np.tensordot(world_from_pixel, [columns, rows, np.ones_like(rows)], 1)
        to_floor, to_wall = (1.6 - self.mount_deg[1] / 25) / np.maximum(y, 1e-3), 7 / np.maximum(z, 1e-3)
        tiles = (np.floor(x * to_floor / 0.8) + np.floor(z * to_floor / 0.8)) % 2
        panels = np.abs(x * to_wall % 1.6 - 0.8) < 0.02
        light = np.where(
            to_floor < to_wall, 0.6 + 0.06 * tiles, 1 - 0.15 * panels - 0.04 * np.abs(y * to_wall).clip(0, 4)
        )
        return np.asarray(cv2.GaussianBlur((light[..., None] * wall_bgr).astype(np.uint8), (0, 0), 0.8))


def _draw_sprite(image: Array, sprite: Array, image_from_sprite: Array) -> None:
    """`image_from_sprite` takes crop coordinates, from −0.5 to 0.5."""
    corners = crops.transform(crops.CORNERS, image_from_sprite)
    left, top = corners.min(0).clip(0, image.shape[1::-1]).astype(int)
    right, bottom = (corners.max(0) + 1).clip(0, image.shape[1::-1]).astype(int)
    if right <= left or bottom <= top:
        return
    sprite = cv2.cvtColor(sprite, cv2.COLOR_RGBA2mRGBA)
    while len(sprite) > 1.5 * np.ptp(corners[:, 1]) and len(sprite) > 10:
        sprite = halve(sprite)
    from_pixels = crops.square(0.5 / len(sprite) - 0.5, 0.5 / len(sprite) - 0.5, 1 / len(sprite))
    warp = crops.square(-0.5 - left, -0.5 - top, 1) @ image_from_sprite @ from_pixels
    drawn, region = cv2.warpPerspective(sprite, warp, (right - left, bottom - top)), image[top:bottom, left:right]
    uncovered = cv2.cvtColor(255 - drawn[..., 3], cv2.COLOR_GRAY2BGR)
    region[:] = cv2.add(cv2.multiply(region, uncovered, scale=1 / 255), cv2.cvtColor(drawn, cv2.COLOR_BGRA2BGR))
