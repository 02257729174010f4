"""The paper's function g: which codeword, if any, a descriptor is."""

from collections.abc import Mapping

import numpy as np

from yawline.arrays import Array

NO_WORD = -1


class Vocabulary:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        """(words, m) `centres` lie in the space of a (d, m) `projection`. Nothing matches beyond `reach`, squared."""
        centres = arrays["centres"].astype(np.float32)
        self.size, self._reach = len(centres), float(arrays["reach"])
        # One more dimension, in which every descriptor is 1, lets a single product also take off the centres' norms.
        self._projection = np.pad(arrays["projection"].astype(np.float32), [(0, 0), (0, 1)])
        self._centres = np.column_stack([centres, (centres**2).sum(1) / -2]).T.copy()

    def match(self, descriptors: Array, count: int = 1) -> Array:
        """(n, count): the nearest words to (n, d) descriptors, or `NO_WORD`."""
        projected = descriptors.dot(self._projection)
        least, rows = (np.vecdot(projected, projected) - self._reach) / 2, np.arange(len(projected))
        projected[:, -1] = 1
        nearness = projected.dot(self._centres)
        words = np.empty((len(projected), count), np.intp)
        for rank in range(count):
            best = nearness.argmax(1)
            words[:, rank] = np.where(nearness[rows, best] > least, best, NO_WORD)
            nearness[rows, best] = -np.inf
        return words
