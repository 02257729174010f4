"""Which worker gets which camera: by measured load, with as few moves as possible."""

import heapq
from collections.abc import Collection, Mapping

_LEAST_LOAD = 0.01
"""Even an idle camera weighs this much, so that idle ones spread out too."""

_TOLERATED_GAP = 0.35
"""The lightest worker may be this share below the heaviest before a camera moves."""


def assign(
    cameras: Collection[str],
    workers: Collection[str],
    current: Mapping[str, str],
    loads: Mapping[str, float],
    movable: Collection[str] = (),
) -> dict[str, str]:
    """Keep cameras where they are, place those without a living worker, and move `movable` ones off the heaviest."""
    if not workers:
        return {}
    known = [loads[camera] for camera in cameras if camera in loads]
    typical = sum(known) / len(known) if known else 0.0
    weights = {camera: loads.get(camera, typical) + _LEAST_LOAD for camera in cameras}
    owners = {camera: current[camera] for camera in cameras if current.get(camera) in workers}
    totals = dict.fromkeys(sorted(workers), 0.0)
    for camera, worker in owners.items():
        totals[worker] += weights[camera]

    lightest = sorted((load, worker) for worker, load in totals.items())
    for camera in sorted(weights.keys() - owners.keys(), key=lambda name: (-weights[name], name)):
        owners[camera] = worker = lightest[0][1]
        totals[worker] += weights[camera]
        heapq.heapreplace(lightest, (totals[worker], worker))

    candidates = {camera for camera in movable if camera in owners}
    while move := _best_move(candidates, owners, weights, totals):
        camera, worker = move
        totals[owners[camera]] -= weights[camera]
        totals[worker] += weights[camera]
        owners[camera] = worker
        candidates.remove(camera)
    return owners


def _best_move(
    candidates: set[str], owners: dict[str, str], weights: dict[str, float], totals: dict[str, float]
) -> tuple[str, str] | None:
    """A move to the lightest worker, from the heaviest one that has a camera to spare."""
    lightest, moves = min(totals, key=totals.__getitem__), []
    for camera in candidates:
        load = totals[owners[camera]]
        gap = load - totals[lightest]
        if gap > _TOLERATED_GAP * load and weights[camera] < 0.7 * gap:
            moves.append((-load, abs(weights[camera] - gap / 2), camera))
    return (min(moves)[2], lightest) if moves else None
