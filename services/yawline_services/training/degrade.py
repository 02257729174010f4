"""What surveillance does to a picture: covered faces, poor light, few pixels, blur, noise and compression."""

from functools import cache

import cv2
import numpy as np

from yawline.arrays import Array
from yawline.frame import resize


@cache
def _noise() -> Array:
    return np.random.default_rng(0).standard_normal((768, 768), np.float32)


@cache
def _outlines() -> list[Array]:
    rng = np.random.default_rng(0)
    y, x = np.abs(np.mgrid[-1:1:112j, -1:1:112j])
    outlines = []
    for _ in range(256):
        power, softness = rng.uniform(2, 6), rng.uniform(0.04, 0.25)
        radius = (x**power + y**power) ** (1 / power) + 0.05 * cv2.resize(
            rng.normal(size=(6, 6)), (112, 112), interpolation=cv2.INTER_CUBIC
        )
        inside = np.minimum(rng.uniform(0.98, 1.15) - radius, 1 - np.maximum(x, y))
        outlines.append(((inside / softness).clip(0, 1) * 255).astype(np.uint8))
    return outlines


def random_outline(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """A soft, irregular mask for pasting a tight crop."""
    return resize(_outlines()[rng.integers(256)], (shape[1], shape[0]))


def overlay(background: Array, image: Array, mask: Array) -> Array:
    share = mask.astype(np.float32) / 255
    return cv2.blendLinear(image, background, share, 1 - share)


def cover(image: Array, landmarks: Array, rng: np.random.Generator) -> None:
    """Draw sunglasses, a mask, a hat or a plain patch over the face with these (68, 2) landmarks."""
    shade = (rng.uniform(0, 255) + rng.normal(0, 25, 3)).tolist()
    eyes = landmarks[36:48].reshape(2, 6, 2).mean(1)
    up = eyes.mean(0) - landmarks[[51, 57]].mean(0)
    across, unit = np.array([-up[1], up[0]]), float(np.hypot(*up))
    kind = rng.random()
    if kind < 0.25:
        half_width = max(0.15 * unit, 0.42 * float(np.hypot(*(eyes[1] - eyes[0]))))
        angle_deg, dark = float(np.degrees(np.arctan2(across[1], across[0]))), [rng.uniform(0, 60)] * 3
        for eye in eyes:
            cv2.ellipse(
                image, (eye.tolist(), (2 * half_width, unit * rng.uniform(0.45, 0.6)), angle_deg), dark, -1, cv2.LINE_AA
            )
        cv2.polylines(image, [np.array([landmarks[0], *eyes, landmarks[16]], np.int32)], False, dark, 1, cv2.LINE_AA)
        return
    if kind < 0.37:
        outline = landmarks[[2, 4, 6, 8, 10, 12, 14, 29, 30]]
    elif kind < 0.6:
        brim = np.array([[-1.2, 0], [0, -0.1], [1.2, 0], [0.9, 0.9], [0, 1.3], [-0.9, 0.9]]) + rng.normal(
            0, 0.08, (6, 2)
        )
        outline = landmarks[[0, 16, 27, 27]].mean(0) + up * rng.uniform(0.2, 0.7) + brim @ np.array([across, up])
    else:
        outline = (
            landmarks[rng.integers(68)]
            + rng.normal(0, 0.4 * unit, 2)
            + rng.uniform(-1, 1, (7, 2)) * unit * rng.uniform(0.4, 1)
        )
    cv2.fillConvexPoly(image, cv2.convexHull(outline.astype(np.int32)), shade, cv2.LINE_AA)


def block(crop: Array, rng: np.random.Generator) -> None:
    """Put a plain or speckled rectangle anywhere in front of a square grey crop."""
    size = (rng.uniform(0.25, 0.7, 2) * len(crop)).astype(int)
    top, left = rng.integers(len(crop) - size + 1)
    shade = rng.uniform(0, 255) + rng.normal(size=size.tolist()) * max(0.0, rng.uniform(-40, 40))
    crop[top : top + size[0], left : left + size[1]] = shade.clip(0, 255)


def degrade(luma: Array, rng: np.random.Generator, least_share: float, strength: float = 1.0) -> Array:
    """A worse copy of a grey picture, which keeps at least `least_share` of its resolution."""
    size = luma.shape[1], luma.shape[0]
    light, shrink, blur, noise, compress = rng.random(5) < strength * np.array([0.7, 0.4, 0.15, 0.3, 0.25])
    if light:
        gains = np.exp(rng.normal(-0.25, 0.4) + rng.normal(0, 0.22, (3, 3))).astype(np.float32)
        curve = (np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.3)) * 255).astype(np.uint8)
        luma = cv2.multiply(cv2.LUT(luma, curve), cv2.resize(np.minimum(gains, 1.35), size), dtype=cv2.CV_8U)
    if blur:
        streak = np.zeros((5, 5), np.float32)
        dx, dy = rng.integers(-2, 3, 2).tolist()
        cv2.line(streak, (2 - dx, 2 - dy), (2 + dx, 2 + dy), 1.0)
        luma = cv2.filter2D(luma, -1, streak / streak.sum())
    if shrink:
        share = rng.uniform(least_share, 0.85)
        luma = cv2.resize(luma, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
    if noise:
        top, left = rng.integers(256, size=2)
        grain = _noise()[top : top + luma.shape[0], left : left + luma.shape[1]]
        luma = cv2.add(luma, grain * np.float32(rng.uniform(1, 6)), dtype=cv2.CV_8U)
    if compress:
        encoded = cv2.imencode(".jpg", luma, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 85))])[1]
        luma = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    return resize(luma, size)
