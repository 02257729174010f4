"""Ready-made scenes: the demo's three cameras, and those that evaluation and benchmarks use."""

import math
from collections.abc import Callable

import numpy as np

from yawline.frame import Size
from yawline_services.simulation.scene import Person, Scene, Triple


def standing(look: int, place_m: Triple, angles_deg: Callable[[float], Triple]) -> Person:
    return Person(look, lambda _: place_m, angles_deg)


def swaying(yaw_deg: float, pitch_deg: float, period_s: float, phase: float = 0) -> Callable[[float], Triple]:
    """A head that looks from side to side, and a little up and down."""

    def angles_deg(time_s: float) -> Triple:
        turn = 2 * math.pi * time_s / period_s + phase
        return yaw_deg * math.sin(turn), pitch_deg * math.sin(1.7 * turn), 4 * math.sin(0.6 * turn)

    return angles_deg


def walking(
    start_m: Triple, end_m: Triple, walk_s: float, first_s: float = 0, every_s: float = math.inf
) -> Callable[[float], Triple | None]:
    """A walk that begins at `first_s` and repeats."""

    def place_m(time_s: float) -> Triple | None:
        share = math.fmod(time_s - first_s, every_s) / walk_s
        x, y, z = (start + share * (end - start) for start, end in zip(start_m, end_m, strict=True))
        return (x, y + 0.012 * math.sin(11 * time_s), z) if 0 <= share <= 1 else None

    return place_m


def lobby() -> Scene:
    return Scene(
        [standing(1, (-0.27, 0, 1.25), swaying(80, 12, 9)), standing(4, (0.3, 0.03, 1.5), swaying(55, 18, 7, 2))]
    )


def corridor() -> Scene:
    people = [
        Person(2, walking((-0.55, 0.5, 3.4), (-0.3, 0.5, 0.8), 5, -1, 6), swaying(40, 6, 4)),
        Person(7, walking((0.6, 0.42, 3.4), (0.35, 0.42, 0.8), 5.5, -4, 7), swaying(55, 6, 5, 1)),
    ]
    return Scene(people, mount_deg=(0, -17, 0), wall_bgr=(190, 176, 160))


def shop() -> Scene:
    def browsing(time_s: float) -> Triple:
        return 60 * math.tanh(3 * math.sin(time_s * 0.8)) * (math.sin(time_s * 0.4) > -0.2), -4, 0

    people = [
        standing(5, (0.05, 0.1, 1.2), browsing),
        Person(
            9, walking((-1.4, 0.08, 2), (1.4, 0.08, 2), 7, -1, 9), lambda time_s: (-50 + 35 * math.sin(time_s), 0, 0)
        ),
    ]
    return Scene(people, mount_deg=(0, -5, 0), wall_bgr=(160, 186, 196))


DEMO = {"lobby": lobby, "corridor": corridor, "shop": shop}


def passers_by(count: int, mount_pitch_deg: float, mount_roll_deg: float = 0, seed: int = 0) -> Scene:
    """One person every 1.5 s walks under the camera. Heads are level on average, not each."""
    rng, people = np.random.default_rng(seed), []
    below, ahead = 2 * math.sin(math.radians(-mount_pitch_deg)), 2 * math.cos(math.radians(mount_pitch_deg))
    for index in range(count):
        side, (yaw, pitch, roll) = (-1) ** index * rng.uniform(0.2, 0.5), rng.normal(0, [20, 5, 3]).tolist()
        path = walking((side, below, ahead + 0.7), (side, below, ahead - 0.3), 1.2, 1.5 * index)
        people.append(Person(20 + index % 12, path, _holding((yaw, pitch, roll))))
    return Scene(people, mount_deg=(0, mount_pitch_deg, mount_roll_deg))


def crowd(count: int, size: Size) -> Scene:
    """Rows of people who shuffle and look around, all in view and at least 24 px at detection size."""
    columns = math.ceil(math.sqrt(count * 2))
    rows, distance_m = math.ceil(count / max(columns, 1)), max(1.6, 0.34 * columns)

    def shuffling(index: int) -> Callable[[float], Triple]:
        x, y = (index % columns - (columns - 1) / 2) * 0.34, (index // columns - (rows - 1) / 2) * 0.36
        return lambda time_s: (x + 0.08 * math.sin(time_s), y, distance_m - 0.4 * y)

    return Scene([Person(20 + index % 12, shuffling(index), swaying(60, 12, 5, index)) for index in range(count)], size)


def _holding(angles_deg: Triple) -> Callable[[float], Triple]:
    return lambda _: angles_deg
