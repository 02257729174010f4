"""Ways to remove position, size and in-plane rotation from shapes."""

import numpy as np

from yawline.arrays import Array
from yawline.layouts import eye_centres

EYE_DISTANCE = 100.0


def as_complex(points: Array) -> Array:
    """(..., k, 2) or (n, 2k) points as x + iy, in which a similarity is one multiplication."""
    viewed = np.ascontiguousarray(points).view(np.complex64 if points.dtype == np.float32 else np.complex128)
    return viewed[..., 0] if points.shape[-1] == 2 else viewed


def as_points(shapes: Array) -> Array:
    """The inverse of `as_complex`."""
    return np.ascontiguousarray(shapes)[..., None].view(shapes.real.dtype)


def centred_and_scaled(shapes: Array) -> tuple[Array, Array]:
    """(n, k) complex shapes with their centroid at 0 and a mean distance of 1 from it, and their former sizes."""
    centred = shapes - shapes.sum(1, keepdims=True) * (1 / shapes.shape[1])
    sizes = np.abs(centred).sum(1, keepdims=True) * (1 / shapes.shape[1])
    return centred * (1 / sizes), sizes


def in_frontal_frame(inner: Array) -> Array:
    """(n, 51, 2) points with their centroid at the origin and their eye centres 100 apart."""
    eyes = as_complex(eye_centres(inner))
    shapes = as_complex(inner)
    return as_points(
        (shapes - shapes.sum(1, keepdims=True) * (1 / 51)) * (EYE_DISTANCE / np.abs(eyes[:, 1:] - eyes[:, :1]))
    )


def affine_registered(points: Array, reference: Array, anchors: Array) -> Array:
    """(n, k, 2) points under the affine map that takes their three `anchors` onto the (k, 2) reference's."""
    homogeneous = np.concatenate([points, np.ones_like(points[..., :1])], -1)
    return np.asarray(homogeneous @ np.linalg.pinv(homogeneous[:, anchors]) @ reference[anchors])


def similarity_aligned(points: Array, reference: Array) -> Array:
    """(n, k, 2) points moved, turned and scaled to lie closest to a reference of the same shape."""
    shapes, wanted = (as_complex(array - array.mean(-2, keepdims=True)) for array in (points, reference))
    factors = (shapes.conj() * wanted).sum(-1, keepdims=True) / (np.abs(shapes) ** 2).sum(-1, keepdims=True)
    return np.asarray(as_points(shapes * factors) + reference.mean(-2, keepdims=True))
