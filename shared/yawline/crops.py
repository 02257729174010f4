"""Square face crops cut from the full frame.

Crop coordinates run from −0.5 to 0.5 across the crop. Pixel coordinates put a picture's corner at (0, 0).
"""

import math

import cv2
import numpy as np

from yawline.arrays import Array
from yawline.frame import halve

CROP_PX = 64
CROP_MARGIN = 1.1
"""A crop's side over the longer side of its face's box."""

CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]], np.float32)


def square(x: float, y: float, side_px: float, lean_deg: float = 0.0) -> Array:
    """The (3, 3) transform to pixels from the coordinates of a crop centred on (x, y) that leans clockwise."""
    cos, sin = side_px * math.cos(math.radians(lean_deg)), side_px * math.sin(math.radians(lean_deg))
    return np.array([[cos, -sin, x], [sin, cos, y], [0.0, 0.0, 1.0]])


def transform(points: Array, homography: Array) -> Array:
    """Apply a (3, 3) homography to (n, 2) points."""
    return np.asarray(cv2.perspectiveTransform(points[None], homography)[0])


def cut(image: Array, image_from_crop: Array, size_px: int = CROP_PX) -> Array:
    """Resample a crop without aliasing. Beyond the picture's edge, the edge's pixels repeat."""
    (a, b, x), (c, d, y), (g, h, w) = image_from_crop.tolist()
    reach = (abs(a) + abs(b) + abs(c) + abs(d)) / 2 * 0.6 + 2
    height, width = image.shape[:2]
    left, top = min(max(int(x / w - reach), 0), width - 1), min(max(int(y / w - reach), 0), height - 1)
    region = image[top : max(int(y / w + reach), top) + 1, left : max(int(x / w + reach), left) + 1]
    shrink, step_px = 1.0, math.sqrt(abs(a * d - b * c)) / size_px
    while step_px * shrink > 1.6 and min(region.shape[:2]) >= 2:
        region, shrink = halve(region), shrink / 2

    def from_crop_pixels(u: float, v: float, one: float) -> tuple[float, float, float]:
        return u / size_px, v / size_px, one + (u + v) * (0.5 / size_px - 0.5)

    # OpenCV counts from pixel centres, on both sides of the warp.
    dx, dy = left * shrink + 0.5, top * shrink + 0.5
    warp = np.array(
        [
            from_crop_pixels(a * shrink - dx * g, b * shrink - dx * h, x * shrink - dx * w),
            from_crop_pixels(c * shrink - dy * g, d * shrink - dy * h, y * shrink - dy * w),
            from_crop_pixels(g, h, w),
        ]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(region, warp, (size_px, size_px), flags=flags, borderMode=cv2.BORDER_REPLICATE)
