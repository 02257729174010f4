"""The paper's function g: which codeword, if any, a descriptor is."""

from collections.abc import Mapping

import numpy as np

from yawline.arrays import Array

NO_WORD = -1


class Vocabulary:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        """(words, m) `centres` lie in the space of a (d, m) `projection`. Nothing matches beyond `reach`, squared."""
        self._projection = arrays["projection"].astype(np.float32)
        centres = arrays["centres"].astype(np.float32)
        self.size, self._reach = len(centres), float(arrays["reach"])
        self._centres, self._half_norms = centres.T.copy(), (centres**2).sum(1) / 2

    def match(self, descriptors: Array, count: int = 1) -> Array:
        """(n, count): the nearest words to (n, d) descriptors, or `NO_WORD`."""
        projected = descriptors.dot(self._projection)
        nearness = projected.dot(self._centres)
        nearness -= self._half_norms
        least, rows = (np.vecdot(projected, projected) - self._reach) / 2, np.arange(len(projected))
        words = np.empty((len(projected), count), np.intp)
        for rank in range(count):
            best = nearness.argmax(1)
            words[:, rank] = np.where(nearness[rows, best] > least, best, NO_WORD)
            nearness[rows, best] = -np.inf
        return words
