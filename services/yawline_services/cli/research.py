"""Commands that rebuild the models and score them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from yawline_services.cli import options
from yawline_services.process import use_one_thread

Data = Annotated[Path, Argument(metavar="DATA", help="The data folder that docs/models.md describes.")]
Teacher = Annotated[Path | None, Option("--teacher", metavar="FILE", help="YuNet-n as ONNX, with a free input size.")]
Effort = Annotated[
    float, Option(min=0.0001, max=100, help="Scales the work; 1 gives the published models and figures.")
]


def train(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The model folder to write, or to resume.")],
    only: Annotated[list[str] | None, Option(metavar="MODEL", help="Train just this one. May be repeated.")] = None,
    teacher: Teacher = None,
    seed: Annotated[int, Option(min=0)] = 0,
    effort: Effort = 1.0,
) -> None:
    """Rebuild the models from a data folder, or a codebook from a folder of photos for each class."""
    from yawline_services.training.run import Training

    Training(data, output, teacher, seed, effort).run(only or ())


def evaluate(
    data: Data,
    only: Annotated[
        list[str] | None,
        Option(
            metavar="PART",
            help="faces, detector, codebook, codebook-paper, normalizer, gpr-paper or cameras. May be repeated.",
        ),
    ] = None,
    figures: Annotated[Path | None, Option(metavar="DIR", help="Draw the papers' figures into this folder.")] = None,
    teacher: Teacher = None,
    models: options.ModelsFolder = None,
    effort: Effort = 1.0,
) -> None:
    """Score the models on held-out data, and reproduce the papers' tables."""
    from yawline.modelset import Models
    from yawline.settings import ModelSettings
    from yawline_services.evaluation.run import evaluate
    from yawline_services.evaluation.study import Study

    use_one_thread()
    evaluate(Study(data, Models(ModelSettings(folder=models)), teacher, figures, effort), only or ())
