"""Landmark layouts, and the names of iBUG's points."""

import numpy as np

INNER = slice(17, 68)
"""The 51 points of iBUG's 68 that do not lie on the jaw line."""

RIGHT_EYE, LEFT_EYE = slice(36, 42), slice(42, 48)

MIRRORED_68 = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1
]
"""For each point, its partner on the other side of the face."""
