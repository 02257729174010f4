"""The detector's training pictures: faces and look-alikes pasted on scenes."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from yawline import boxes, crops
from yawline.arrays import Array
from yawline.detection.builtin import LARGEST_PX
from yawline.frame import resize
from yawline_services.training.degrade import cover, overlay, random_outline
from yawline_services.training.material import SURE_SCORE, Material, random_lean_deg
from yawline_services.training.portraits import Portrait

COLLAGE_PX = 224
_SMALLEST_PX = 17.0


@dataclass
class Collage:
    image: Array
    faces: list[boxes.Box] = field(default_factory=list)
    unsure: list[boxes.Box] = field(default_factory=list)


def make_collage(material: Material, rng: np.random.Generator) -> Collage:
    collage = _background(material, rng)
    kind = rng.random()
    if kind < 0.04:  # A face too large for one pass: its parts must not pass for faces.
        collage = Collage(collage.image)
        _paste(
            collage,
            material,
            material.portrait(rng),
            rng.uniform(0, COLLAGE_PX, 2),
            LARGEST_PX * rng.uniform(1.6, 3.5),
            rng,
        )
        collage.faces.clear()
        return collage
    if kind < 0.22:
        return collage
    taken = collage.faces + collage.unsure
    typical_px = _SMALLEST_PX * 1.25 * (LARGEST_PX / _SMALLEST_PX / 1.2) ** rng.random() ** 1.7
    for _ in range(rng.integers(2, 4 + int(420 / typical_px))):
        side_px = max(_SMALLEST_PX, min(LARGEST_PX * 1.1, typical_px * np.exp(rng.normal(0, 0.25))))
        position = rng.uniform(0.25 * side_px, COLLAGE_PX - 0.25 * side_px, 2)
        if taken and rng.random() < 0.2:  # Touching faces.
            position = np.add(
                boxes.centre(taken[-1]), np.array([rng.choice([-0.95, 0.95]), rng.normal(0, 0.3)]) * side_px
            )
        place = boxes.around(position[0], position[1], side_px * 0.95, side_px * 1.15)
        if np.all((position > 0) & (position < COLLAGE_PX)) and all(
            boxes.containment(place, box) < 0.08 for box in taken
        ):
            is_face = rng.random() < 0.78
            taken.append(
                _paste(
                    collage,
                    material,
                    material.portrait(rng) if is_face else _decoy(material, rng),
                    position,
                    side_px,
                    rng,
                )
            )
            if not is_face:
                collage.faces.pop()
    return collage


def _background(material: Material, rng: np.random.Generator) -> Collage:
    """Part of a scene. Those with people are drawn more often: they hold the only real bodies and hands."""
    scene = max(
        (material.scenes[i] for i in rng.integers(len(material.scenes), size=2)), key=lambda s: len(s.faces) > 0
    )
    height, width = scene.image.shape[:2]
    side_px = min(width, height) * rng.uniform(0.4, 1.1)
    x, y = (length / 2 + rng.uniform(-0.5, 0.5) * max(length - side_px, 0) for length in (width, height))
    lean_deg = rng.normal(0, 5) + (0 if len(scene.faces) or rng.random() < 0.6 else 90 * rng.integers(4))
    image_from_crop = crops.square(x, y, side_px, lean_deg) * [rng.choice([-1, 1]), 1, 1]
    collage = Collage(crops.cut(scene.image, image_from_crop, COLLAGE_PX))
    if rng.random() < 0.25:
        collage.image = cv2.transform(collage.image, np.eye(3) + rng.normal(0, 0.15, (3, 3)))
    for face in scene.faces:
        x, y = (crops.transform(np.array([boxes.centre(face)]), np.linalg.inv(image_from_crop))[0] + 0.5) * COLLAGE_PX
        box = boxes.around(x, y, *face[2:4] * COLLAGE_PX / side_px)
        sure = (
            face[4] >= SURE_SCORE
            and _SMALLEST_PX <= boxes.side(box) <= LARGEST_PX
            and 0 < min(x, y) <= max(x, y) < COLLAGE_PX
        )
        (collage.faces if sure else collage.unsure).append(box)
    return collage


def _decoy(material: Material, rng: np.random.Generator) -> Portrait:
    """Not a face, but pasted like one, so that the seam tells the detector nothing."""
    template, kind = material.portraits[0], rng.random()
    image = material.faceless_patch(rng, 112)
    if kind < 0.25:
        image[:, 56:] = image[:, 55::-1]
    elif kind < 0.55:
        skin = material.portrait(rng)
        x, y = skin.box[:2] + rng.uniform(0, 1.1, 2) * skin.box[2:]
        image = crops.cut(
            skin.image, crops.square(x, y, skin.box[3] * rng.uniform(0.25, 0.45), rng.uniform(0, 360)), 112
        )
    return Portrait(image, None, np.array([11.0, -6, 90, 116]), template.rotation, template.landmarks, 0, 0)


def _paste(
    collage: Collage, material: Material, portrait: Portrait, position: Array, side_px: float, rng: np.random.Generator
) -> boxes.Box:
    image, mask, before = portrait.image, portrait.mask, collage.image.copy()
    if portrait.landmark_weight and rng.random() < 0.25:
        image = image.copy()
        cover(image, portrait.landmarks, rng)
    lean_deg, stretch = random_lean_deg(rng, 9), np.exp(rng.normal(0, 0.05))
    scale = side_px / boxes.side(portrait.box.tolist())
    if mask is None:
        mask = random_outline(rng, image.shape)
        if rng.random() < 0.65:
            _draw_body(collage.image, material, image, position, side_px, lean_deg, rng)
    canvas_from_portrait = crops.square(position[0], position[1], scale, lean_deg) * [
        rng.choice([-1, 1]) * stretch,
        1,
        1,
    ]
    canvas_from_portrait[:2, 2] -= canvas_from_portrait[:2, :2] @ boxes.centre(portrait.box.tolist())
    _blend_in(collage.image, image, mask, canvas_from_portrait, scale, rng)
    for x, y, w, h in collage.faces:  # Earlier faces stay in front of this one's hair and shoulders.
        inside = np.s_[max(0, int(y + h / 10)) : int(y + h * 0.95), max(0, int(x + w / 12)) : int(x + w * 0.92)]
        collage.image[inside] = before[inside]
    width, height = boxes.leaned(portrait.box[2] * scale * stretch, portrait.box[3] * scale, lean_deg)
    collage.faces.append(boxes.around(position[0], position[1], width, height))
    return collage.faces[-1]


def _blend_in(
    canvas: Array, image: Array, mask: Array, canvas_from_image: Array, scale: float, rng: np.random.Generator
) -> None:
    length = len(image)
    corners = crops.transform((crops.CORNERS + 0.5) * length, canvas_from_image)
    left, top = corners.min(0).clip(0, COLLAGE_PX - 1).astype(int)
    right, bottom = corners.max(0).clip(0, COLLAGE_PX - 1).astype(int) + 1
    small_px = max(8, min(length, round(length * scale * 1.2)))
    warp = canvas_from_image[:2] * [length / small_px, length / small_px, 1]
    warp[:, 2] += warp[:, :2].sum(1) / 2 - 0.5 - [left, top]
    region = canvas[top:bottom, left:right]
    pasted = cv2.warpAffine(
        resize(image, (small_px, small_px)), warp, region.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
    )
    # A real face shares its surroundings' light.
    gain = ((np.mean(cv2.mean(region)[:3]) + 20) / (np.mean(cv2.mean(pasted)[:3]) + 20)) ** rng.uniform(0, 0.7)
    pasted = cv2.transform(pasted, np.diag(gain * np.exp(rng.normal(0, 0.05, 3))))
    region[:] = overlay(region, pasted, cv2.warpAffine(resize(mask, (small_px, small_px)), warp, region.shape[1::-1]))


def _draw_body(
    canvas: Array,
    material: Material,
    face: Array,
    position: Array,
    side_px: float,
    lean_deg: float,
    rng: np.random.Generator,
) -> None:
    """Hair, a neck and shoulders, which tight crops lack."""
    image, mask = material.faceless_patch(rng, 64), np.zeros((64, 64), np.uint8)
    skin, hair = face[40:80, 40:80].mean((0, 1)), face[:8].mean((0, 1)) * rng.uniform(0.1, 0.7)
    shift = int(rng.integers(-3, 4))
    cv2.ellipse(mask, (32 + shift, 60), (int(rng.integers(17, 27)), 15), 0, 0, 360, 255, -1)
    for picture, neck_shade, hair_shade in ((image, (skin * 0.75).tolist(), hair.tolist()), (mask, [255], [255])):
        cv2.rectangle(picture, (27 + shift, 36), (37 + shift, 48), neck_shade, -1)
        cv2.ellipse(picture, (32 + shift, 29), (12, 14), 0, 0, 360, hair_shade, -1)
    mask[57:] = 0
    scale = side_px / 22
    canvas_from_body = crops.square(position[0], position[1], scale, lean_deg)
    canvas_from_body[:2, 2] -= canvas_from_body[:2, :2] @ [32, 32]
    _blend_in(canvas, cv2.blur(image, (2, 2)), cv2.blur(mask, (2, 2)), canvas_from_body, scale, rng)
