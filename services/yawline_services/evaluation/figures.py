"""The papers' figures, drawn from our models."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from yawline.arrays import Array
from yawline.codebook.classifier import REGIONS, Codebook
from yawline.codebook.descriptors import GRID
from yawline.codebook.vocabulary import NO_WORD
from yawline.crops import CROP_PX
from yawline.geometry import POSE_CLASSES
from yawline.modelset import Models
from yawline.pipeline import Pipeline

_REGION_COLOURS = np.array([*(colormaps["tab10"](index)[:3] for index in range(5)), (0.9, 0.9, 0.9)])
_LEGEND = [Patch(color=colour, label=region) for colour, region in zip(_REGION_COLOURS, REGIONS, strict=True)]


def templates(codebook: Codebook) -> Figure:
    """The codebook paper's figure 2: where each anatomical region lies under each class."""
    figure = Figure((10, 2.7), layout="constrained")
    for panel, yaw_deg in zip(figure.subplots(1, 5), POSE_CLASSES, strict=True):
        nearest = np.abs(codebook.arrays["template_yaws_deg"] - yaw_deg).argmin()
        anatomy = codebook.arrays["anatomy"][:, nearest].astype(float)
        panel.imshow((anatomy @ _REGION_COLOURS).reshape(GRID, GRID, 3).clip(0, 1), interpolation="bicubic")
        panel.set(title=f"{yaw_deg}°", xticks=[], yticks=[])
    figure.legend(handles=_LEGEND, loc="outside lower center", ncols=6, frameon=False)
    return figure


def codewords(models: Models, image: Array) -> Figure:
    """Its figure 5: the codewords seen on each face, by the region that they learned, and the posterior."""
    frame = image.mean(2).astype(np.uint8)
    found = [(face.box, 0.0) for face in Pipeline(models=models).process(image).faces if face.box]
    figure = Figure((10, 2.9), layout="constrained")
    for reading, (left, right) in zip(
        models.face_network.read(frame, found), figure.subplots(1, 4).reshape(2, 2), strict=False
    ):
        words, cells = models.codebook.observe(reading.crop[None], reading.descriptors)
        seen = words[0] != NO_WORD
        rows, columns = np.divmod(cells[seen], GRID)
        centres_px = (np.arange(GRID) + 0.5) * (CROP_PX / GRID) - 0.5
        left.imshow(reading.crop, cmap="gray")
        left.scatter(
            centres_px[columns],
            centres_px[rows],
            30,
            _REGION_COLOURS[models.codebook.arrays["word_regions"][words[0][seen]]],
            edgecolors="black",
            linewidths=0.4,
        )
        left.set(xticks=[], yticks=[])
        if estimate := models.codebook.estimates(words, cells)[0]:
            right.bar(list(map(str, POSE_CLASSES)), estimate.posterior)
            right.set(ylim=(0, 1), title="Posterior")
    figure.legend(handles=_LEGEND, loc="outside lower center", ncols=6, frameon=False)
    return figure


def error_by_pose(errors: dict[str, Array]) -> Figure:
    """The GPR paper's figure 3, from (7 pitches, 10 yaws) errors."""
    figure = Figure((11, 2.6), layout="constrained")
    panels = figure.subplots(1, len(errors), sharey=True)
    for panel, (name, values) in zip(panels, errors.items(), strict=True):
        shown = panel.imshow(values, origin="lower", extent=(-2.5, 47.5, -2.5, 32.5), vmin=0, vmax=6, cmap="magma_r")
        panel.set(title=name, xlabel="Yaw (°)")
    panels[0].set_ylabel("Pitch (°)")
    figure.colorbar(shown, ax=panels, label="Error A", extend="max")
    return figure


def shapes(found: dict[str, Array], truth: Array) -> Figure:
    """Its figure 4: each method's frontal points beside the true ones."""
    figure = Figure((11, 2.9), layout="constrained")
    for panel, (name, points) in zip(figure.subplots(1, len(found)), found.items(), strict=True):
        panel.plot(truth[:, 0], -truth[:, 1], "v", color="tab:blue", fillstyle="none", label="true")
        panel.plot(points[:, 0], -points[:, 1], ".", color="black", label="predicted")
        panel.set(title=name, aspect="equal", xticks=[], yticks=[])
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure
