"""The face network: one 64 px grey crop in; rotation, landmarks, a better box and local descriptors out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from yawline import boxes, crops, geometry
from yawline.arrays import Array
from yawline.geometry import Quaternion
from yawline.layouts import MIRRORED_68
from yawline.lens import Lens, Sightline
from yawline.modelfiles import open_network

TYPICAL_LOG_ERROR_RAD = -2.3
ERROR_GAIN, LOGIT_GAIN = 4.0, 8.0
"""The network's outputs are all near one in size. These bring two of them to their natural range."""

UPRIGHT_WITHIN_DEG = 28.0
"""A head that leans further is read from a crop that leans with it."""

_BATCH = 32
_WELL_CENTRED, _WELL_SIZED = 0.11, 0.2

# A mirrored crop's outputs, in this order and with these signs, are the crop's own.
_MIRRORED_ORDER = np.r_[:9, (9 + 2 * MIRRORED_68[:, None] + [0, 1]).ravel(), 145:151]
_MIRRORED_SIGNS = np.r_[1, -1, -1, [-1, 1, 1] * 2, [-1, 1] * 69, [1] * 4].astype(np.float32)

_CLOSER = 0.88
"""A thorough reading also takes a crop of this size. Its outputs, scaled and shifted like this, are the crop's own."""
_CLOSER_SCALES = np.r_[[1] * 9, [_CLOSER] * 138, [1] * 4].astype(np.float32)
_CLOSER_SHIFTS = np.r_[[0] * 147, [math.log(_CLOSER)] * 2, 0, 0].astype(np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Reading:
    """One face. `rotation` is relative to the line of sight; `box` and (68, 2) `landmarks` are in frame pixels."""

    box: boxes.Box
    rotation: Quaternion
    error_deg: float
    face_logit: float
    landmarks: Array
    crop_landmarks: Array
    crop: Array
    descriptors: Array
    """Those of the crop, and after a thorough reading those of its mirror image: (1 or 2, 8, 8, 64)."""
    crop_lean_deg: float
    well_framed: bool
    sightline: Sightline

    def within(self, box: boxes.Box) -> Reading:
        """This reading with a detector's box, for when the network's own has strayed from it."""
        return replace(self, box=box)

    @property
    def next_lean_deg(self) -> float:
        """The lean of the crop that suits this head."""
        lean_deg = geometry.lean_deg(self.rotation)
        return lean_deg if abs(lean_deg) > UPRIGHT_WITHIN_DEG else 0.0


class FaceNetwork:
    def __init__(self, path: Path) -> None:
        self._session, constants = open_network(path, "face")
        self._error_factors: list[float] = constants.get("error_factors", [0.0] * 5)

    def read(
        self, luma: Array, places: Sequence[tuple[boxes.Box, float]], lens: Lens | None = None, thorough: bool = False
    ) -> list[Reading]:
        """Read the crop at each box and lean, in one batch. `thorough` averages two sizes and their mirror images."""
        if len(places) > _BATCH:  # Larger batches fall out of the processor's cache.
            return [
                r
                for start in range(0, len(places), _BATCH)
                for r in self.read(luma, places[start : start + _BATCH], lens, thorough)
            ]
        if not places:
            return []
        sightlines = [lens.sightline(box) if lens else Sightline.flat(box) for box, _ in places]
        transforms = [
            sightline.image_from_view @ crops.square(0, 0, sightline.side * crops.CROP_MARGIN, lean_deg)
            for sightline, (_, lean_deg) in zip(sightlines, places, strict=True)
        ]
        cut = np.array([crops.cut(luma, transform) for transform in transforms])
        if thorough:
            outputs, descriptors = self._run_mirrored_too(cut)
            closer = np.array([crops.cut(luma, transform @ crops.square(0, 0, _CLOSER)) for transform in transforms])
            outputs = (outputs + self._run_mirrored_too(closer)[0] * _CLOSER_SCALES + _CLOSER_SHIFTS) / 2
        else:
            outputs, descriptors = self.run(cut)
            descriptors = descriptors[:, None]
        return [
            self._reading(outputs[i], cut[i], descriptors[i], transforms[i], sightlines[i], lean_deg, thorough)
            for i, (_, lean_deg) in enumerate(places)
        ]

    def settle(self, luma: Array, readings: list[Reading], lens: Lens | None = None) -> list[Reading]:
        """Read again those faces whose crop turned out to be off centre, badly sized or not upright."""
        again = [index for index, reading in enumerate(readings) if not reading.well_framed]
        places = [(readings[index].box, readings[index].next_lean_deg) for index in again]
        better = dict(zip(again, self.read(luma, places, lens), strict=True))
        return [better.get(index, reading) for index, reading in enumerate(readings)]

    def study(self, luma: Array, readings: list[Reading], lens: Lens | None = None) -> list[Reading]:
        """Read every face again at its own box, thoroughly. It stands in for the smoothing that a lone photo lacks."""
        return self.read(luma, [(reading.box, reading.next_lean_deg) for reading in readings], lens, thorough=True)

    def run(self, cut: Array) -> tuple[Array, Array]:
        """(n, 64, 64) crops to (n, 151) raw outputs and (n, 8, 8, 64) descriptors."""
        outputs, descriptors = self._session.run(None, {"crops": cut[:, None].astype(np.float32)})
        return outputs, descriptors

    def _run_mirrored_too(self, cut: Array) -> tuple[Array, Array]:
        (outputs, descriptors), (mirrored, its_descriptors) = self.run(cut), self.run(cut[..., ::-1])
        turned_back = mirrored[:, _MIRRORED_ORDER] * _MIRRORED_SIGNS
        return (outputs + turned_back) / 2, np.stack([descriptors, its_descriptors], 1)

    def _reading(
        self,
        output: Array,
        crop: Array,
        descriptors: Array,
        transform: Array,
        sightline: Sightline,
        lean_deg: float,
        thorough: bool,
    ) -> Reading:
        x, y, log_width, log_height, log_error, logit = output[145:].tolist()
        in_crop = geometry.quaternion_from_axes(output[3:6].tolist(), output[6:9].tolist())
        rotation = geometry.compose(geometry.roll_quaternion(lean_deg), in_crop) if lean_deg else in_crop
        crop_landmarks = output[9:145].reshape(68, 2)
        axes = np.array([[x, y], [x + math.exp(log_width) / 2, y], [x, y + math.exp(log_height) / 2]], np.float32)
        pixels = crops.transform(np.concatenate([crop_landmarks, axes]), transform)
        (cx, cy), (ax, ay), (bx, by) = pixels[68:].tolist()
        box = boxes.around(cx, cy, 2 * math.hypot(ax - cx, bx - cx), 2 * math.hypot(ay - cy, by - cy))
        log_error_rad = TYPICAL_LOG_ERROR_RAD + ERROR_GAIN * log_error
        terms = error_terms(log_error_rad, boxes.side(box), in_crop, thorough)
        log_error_rad += sum(factor * term for factor, term in zip(self._error_factors, terms, strict=True))
        well_framed = (
            math.hypot(x, y) < _WELL_CENTRED
            and abs(max(log_width, log_height) + math.log(crops.CROP_MARGIN)) < _WELL_SIZED
            and abs(geometry.lean_deg(in_crop)) < UPRIGHT_WITHIN_DEG + 4
        )
        error_deg = min(180.0, math.degrees(math.exp(log_error_rad)))
        return Reading(
            box,
            rotation,
            error_deg,
            LOGIT_GAIN * logit,
            pixels[:68],
            crop_landmarks,
            crop,
            descriptors,
            lean_deg,
            well_framed,
            sightline,
        )


def error_terms(log_error_rad: float, side_px: float, rotation: Quaternion, thorough: bool) -> tuple[float, ...]:
    """What the correction of the network's own error estimate may depend on."""
    return (
        1.0,
        log_error_rad - TYPICAL_LOG_ERROR_RAD,
        max(0.0, math.log(64 / max(side_px, 16))),
        geometry.facing(rotation)[0] ** 2,
        thorough,
    )
