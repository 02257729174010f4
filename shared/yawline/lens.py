"""A camera's lens and mount, and the virtual camera that looks straight at one face."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from yawline import boxes, crops, geometry
from yawline.arrays import Array
from yawline.frame import Size
from yawline.geometry import Quaternion
from yawline.settings import ViewSettings

FACE_HEIGHT_M = 0.19
"""A typical adult's, from hair line to chin. It gives a head's distance to within about a tenth."""


@dataclass(frozen=True, slots=True, eq=False)
class Sightline:
    """A view centred on a face. With a lens, its plane is at distance 1 and square to the line of sight."""

    image_from_view: Array
    side: float
    """The longer side of the face's box, in the view's plane."""
    world_from_view: Quaternion | None = None

    @classmethod
    def flat(cls, box: boxes.Box) -> Sightline:
        """For an unknown lens: the image plane itself."""
        return cls(crops.square(*boxes.centre(box), 1.0), boxes.side(box))

    def offset_m(self) -> Array:
        """From the camera to the head, in level axes."""
        assert self.world_from_view is not None
        return np.multiply(geometry.facing(self.world_from_view), -FACE_HEIGHT_M / self.side)


class Lens:
    def __init__(self, settings: ViewSettings, size: Size) -> None:
        self.size = width, height = size
        self._distortion, self._fisheye = np.zeros(4), False
        if known := settings.intrinsics:
            # OpenCV's calibrations count from pixel centres.
            matrix = np.array([[known.fx, 0, known.cx + 0.5], [0, known.fy, known.cy + 0.5], [0, 0, 1]])
            self._matrix = matrix * [[width / known.width], [height / known.height], [1]]
            self._distortion, self._fisheye = np.array(known.distortion or [0.0] * 4), known.model == "fisheye"
        else:
            assert settings.fov_deg is not None
            focal = width / 2 / math.tan(math.radians(settings.fov_deg) / 2)
            self._matrix = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
        mount = geometry.world_from_camera(settings.mount.yaw_deg, settings.mount.pitch_deg, settings.mount.roll_deg)
        self._world_from_camera = geometry.quaternion_from_matrix(mount.tolist())

    def rays(self, pixels: Array) -> Array:
        """(n, 3) directions, in camera axes, of (n, 2) pixels."""
        points = pixels.astype(float)[None]
        if self._fisheye:
            plane = cv2.fisheye.undistortPoints(points, self._matrix, self._distortion)
        else:
            criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.01
            plane = cv2.undistortPoints(points, self._matrix, self._distortion, criteria=criteria)
        return np.column_stack([plane.reshape(-1, 2), np.ones(len(pixels))])

    def pixels(self, rays: Array) -> Array:
        """The inverse of `rays`."""
        project = cv2.fisheye.projectPoints if self._fisheye else cv2.projectPoints
        return np.asarray(project(rays[None], np.zeros(3), np.zeros(3), self._matrix, self._distortion)[0]).reshape(
            -1, 2
        )

    def sightline(self, box: boxes.Box) -> Sightline:
        (x, y), (left, top, width, height) = boxes.centre(box), box
        rays = self.rays(np.array([[x, y], [left, y], [left + width, y], [x, top], [x, top + height]]))
        turn = geometry.toward(rays[0].tolist())
        camera_from_view = geometry.matrix_from_quaternion(turn)
        edges = _onto_plane(rays[1:] @ camera_from_view)
        side = min(2.0, max(math.dist(edges[0], edges[1]), math.dist(edges[2], edges[3]), 1e-6))
        # Exact without distortion; with it, the homography that is exact at the face's corners.
        corners = crops.CORNERS * np.float32(side)
        seen = self.pixels(np.column_stack([corners, np.ones(4)]) @ camera_from_view.T)
        homography = cv2.getPerspectiveTransform(corners, seen.astype(np.float32))
        return Sightline(homography, side, geometry.compose(self._world_from_camera, turn))

    def straighten(self, pixels: Array, box: boxes.Box) -> Array:
        """(n, 2) pixels as the camera would see them if it looked at the box's centre."""
        rays = self.rays(np.vstack([boxes.centre(box), pixels]))
        return _onto_plane(rays[1:] @ geometry.matrix_from_quaternion(geometry.toward(rays[0].tolist())))


def _onto_plane(rays: Array) -> Array:
    return np.asarray(rays[:, :2] / rays[:, 2:])
