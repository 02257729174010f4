"""A picture held as the planes that a video decoder gives, converted only when a stage asks."""

from dataclasses import dataclass

import cv2
import numpy as np

from yawline.arrays import Array
from yawline.errors import InputError

MAX_PIXELS = 50_000_000

type Size = tuple[int, int]
"""Width and height in pixels."""

type Region = tuple[int, int, int, int]
"""Left, top, right and bottom in pixels."""


def check_size(width: int, height: int) -> None:
    """Refuse an empty or oversized picture."""
    if not (width > 0 and height > 0 and width * height <= MAX_PIXELS):
        raise InputError(f"the image is {width}x{height} pixels; 1 to {MAX_PIXELS:,} pixels are accepted")


def halve(plane: Array) -> Array:
    """Average 2×2 blocks. An odd last row or column is left out, which keeps OpenCV on its fast path."""
    height, width = plane.shape[0] // 2, plane.shape[1] // 2
    return cv2.resize(plane[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def resize(plane: Array, size: Size) -> Array:
    """Resample without aliasing. Halving first is several times quicker than one area resize."""
    while plane.shape[1] >= 2 * size[0] and plane.shape[0] >= 2 * size[1]:
        plane = halve(plane)
    return plane if plane.shape[1::-1] == size else cv2.resize(plane, size)


@dataclass(frozen=True, slots=True)
class Frame:
    """An upright 8-bit picture. `colour` is a (U, V) pair of any resolution, a BGR array, or None for grey."""

    luma: Array
    colour: tuple[Array, Array] | Array | None = None
    video_range: bool = False
    """Whether luma runs from 16 to 235."""

    @classmethod
    def from_array(cls, image: Array) -> Frame:
        """Wrap a grey, BGR or BGRA array of 8 or 16 bits."""
        if not isinstance(image, np.ndarray) or image.dtype not in (np.uint8, np.uint16):
            found = image.dtype if isinstance(image, np.ndarray) else type(image).__name__
            raise InputError(f"an image must be a NumPy array of uint8 or uint16, not {found}")
        if image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,), (4,)):
            raise InputError(f"an image must be (height, width) grey or (height, width, 3) BGR, not {image.shape}")
        check_size(image.shape[1], image.shape[0])
        if image.dtype == np.uint16:
            image = (image >> 8).astype(np.uint8)
        if image.shape[2:] in ((), (1,)):
            return cls(image.reshape(image.shape[:2]))
        bgr = np.ascontiguousarray(image[..., :3])
        return cls(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), bgr)

    @property
    def size(self) -> Size:
        return self.luma.shape[1], self.luma.shape[0]

    def part(self, region: Region) -> tuple[int, int, Frame]:
        """The left and top of a view that holds `region`, and that view. It starts on a whole chroma sample."""
        left, top, right, bottom = region[0] // 4 * 4, region[1] // 4 * 4, *region[2:]
        (width, height), colour = self.size, self.colour

        def view(plane: Array) -> Array:
            rows, columns = plane.shape[:2]
            return plane[
                top * rows // height : -(-bottom * rows // height),
                left * columns // width : -(-right * columns // width),
            ]

        if colour is not None:
            colour = (view(colour[0]), view(colour[1])) if isinstance(colour, tuple) else view(colour)
        return left, top, Frame(view(self.luma), colour, self.video_range)

    def chroma(self, size: Size) -> tuple[Array, Array]:
        """The U and V planes at `size`; 128 means no colour."""
        if self.colour is None:
            neutral = np.full(size[::-1], 128, np.uint8)
            return neutral, neutral
        if isinstance(self.colour, tuple):
            return resize(self.colour[0], size), resize(self.colour[1], size)
        converted = cv2.cvtColor(resize(self.colour, size), cv2.COLOR_BGR2YCrCb)
        return converted[..., 2], converted[..., 1]

    def bgr(self, size: Size | None = None) -> Array:
        """A BGR array at `size`, which may share memory with the frame."""
        size = size or self.size
        if isinstance(self.colour, np.ndarray):
            return resize(self.colour, size)
        luma = resize(self.luma, size)
        if self.video_range:
            luma = cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219)
        blue, red = self.chroma(size)
        return cv2.cvtColor(cv2.merge([luma, red, blue]), cv2.COLOR_YCrCb2BGR)
