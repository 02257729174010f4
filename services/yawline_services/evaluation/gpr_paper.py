"""The GPR paper's experiments, on 50 people simulated from the 3D face model, in five folds by person."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from yawline.arrays import Array
from yawline.normalization.paper import POSES_DEG, GaussianProcessLearner, PaperNormalizer, project
from yawline_services.evaluation import figures
from yawline_services.evaluation.gpr_baselines import LinearRegression, PointDistributionModel, rmse, shape_error
from yawline_services.evaluation.study import Study, Table, percent
from yawline_services.progress import progress
from yawline_services.training.shapes import EXPRESSIONS, ShapeModel
from yawline_services.training.shapes import Study as Shapes

POINTS = np.r_[17:27, 27, 29, 30, 31, 33, 35, 36:49, 50:53, 54, 56:59, 61, 62, 66]
"""The 39 iBUG points that stand in for the paper's."""

TEST_POSES_DEG = np.array([(yaw, pitch, 0) for pitch in range(0, 31, 5) for yaw in range(0, 46, 5)])
_NOISES_PX = (0, 0.5, 1, 2, 3)
_FOLDS, _SEED = 5, 2010

type Errors = dict[tuple[str, float], list[Array]]
"""For each method and noise, a (2, poses) array of the errors A and P from each fold."""


def tables(study: Study) -> Iterator[Table]:
    rng = np.random.default_rng(_SEED)
    people = ShapeModel.load(study.data).posed_study(rng, study.scaled(50, 10))
    errors: Errors = defaultdict(list)
    pose_errors = []
    for fold in progress(range(study.scaled(_FOLDS, 1)), "Folds"):
        held_out = people.person % _FOLDS == fold
        methods, test = _Methods(people.shapes[~held_out], study), people.shapes[held_out]
        pose_errors.append(
            [
                np.mean(methods.gpr.poses(project(test[:, POINTS - 17], pose)) != index)
                for index, pose in enumerate(POSES_DEG)
            ]
        )
        for noise_px in _NOISES_PX:
            by_pose = [methods.errors(test, pose, noise_px, rng) for pose in TEST_POSES_DEG]
            for name in by_pose[0]:
                errors[name, noise_px].append(np.array([found[name] for found in by_pose]).T)

    wrong = np.mean(pose_errors, 0)
    rows: list[list[object]] = [[f"{pitch}°", *map(percent, wrong[POSES_DEG[:, 1] == pitch])] for pitch in (0, 15, 30)]
    yield Table(
        f"Table 1. Pose errors of LDA over the 12 training poses: {percent(wrong.mean())}",
        ["Pitch", "Yaw 0°", "15°", "30°", "45°"],
        rows,
    )
    names = list(dict.fromkeys(name for name, _ in errors))
    for measure, title in enumerate(("A: in the paper's three-point frame", "P: against the true shape")):
        rows = [
            [name, *(float(np.mean(errors[name, noise_px], 0)[measure].mean()) for noise_px in _NOISES_PX)]
            for name in names
        ]
        yield Table(
            f"Table 2. Error {title}, over 70 poses", ["Method", *(f"σ = {noise_px}" for noise_px in _NOISES_PX)], rows
        )
    yield _expression_left_out(people, study, rng)
    if study.figures:
        by_method = {
            name: np.mean(errors[name, 0], 0)[0].reshape(7, 10)
            for name in ("No normalization", "3D-PDM", "Linear regression", "GPR")
        }
        study.save("gpr-error-by-pose", figures.error_by_pose(by_method))
        happy = people.shapes[held_out & (people.expression == "happy") & (people.strength == 4)][:1]
        examples = methods.frontalize(project(happy, POSES_DEG[-1]), 0)
        shown = {
            name: methods.gpr.in_reference_frame(examples[name])[0]
            for name in ("3D-PDM", "Linear regression", "GPR", "Default model")
        }
        study.save("gpr-shapes", figures.shapes(shown, methods.gpr.in_reference_frame(happy[:, POINTS - 17, :2])[0]))


class _Methods:
    def __init__(self, training: Array, study: Study) -> None:
        chosen = training[:, POINTS - 17].astype(float)
        self.gpr, self._linear = (
            PaperNormalizer(chosen, POINTS, GaussianProcessLearner()),
            PaperNormalizer(chosen, POINTS, LinearRegression),
        )
        self._pdm, self._mean, self._default = (
            PointDistributionModel(chosen),
            chosen[..., :2].mean(0),
            study.models.normalizer,
        )

    def frontalize(self, inner: Array, noise_px: float) -> dict[str, Array]:
        """Each method's 39 points. Only the default model reads all 51, and it was trained on other people."""
        points = inner[:, POINTS - 17]
        mean = np.broadcast_to(self._mean, points.shape)
        default = self._default.normalize(inner.astype(np.float32)).points[:, POINTS - 17]
        return {
            "No normalization": points,
            "Mean face": mean,
            "3D-PDM": self._pdm.frontalize(points, noise_px),
            "Linear regression": self._linear.frontalize(points)[0],
            "GPR": self.gpr.frontalize(points)[0],
            "Default model": np.where(np.isnan(default), mean, default),
        }

    def errors(
        self, shapes: Array, pose_deg: Array, noise_px: float, rng: np.random.Generator
    ) -> dict[str, tuple[float, float]]:
        seen, truth = project(shapes, pose_deg), shapes[:, POINTS - 17, :2].astype(float)
        registered = self.gpr.in_reference_frame(truth)
        return {
            name: (
                float(rmse(self.gpr.in_reference_frame(points), registered).mean()),
                float(shape_error(points, truth).mean()),
            )
            for name, points in self.frontalize(seen + rng.normal(0, noise_px, seen.shape), noise_px).items()
        }


def _expression_left_out(people: Shapes, study: Study, rng: np.random.Generator) -> Table:
    """Train on four people in five at the other expressions' apex; test on the rest, at strengths 2 to 4."""
    held_out, rows = people.person % _FOLDS == 0, []
    for name in progress([*EXPRESSIONS, "neutral"][: study.scaled(7, 1)], "Expressions"):
        is_apex, is_left_out = np.isin(people.strength, (0, 4)), people.expression == name
        methods = _Methods(people.shapes[~held_out & is_apex & ~is_left_out], study)
        by_pose = [
            methods.errors(people.shapes[held_out & is_left_out & (people.strength != 1)], pose, 0, rng)
            for pose in TEST_POSES_DEG
        ]
        rows.append(
            [
                name,
                *(float(np.mean([found[method][0] for found in by_pose])) for method in ("Linear regression", "GPR")),
            ]
        )
    return Table(
        "Table 3. Error A on an expression that training left out", ["Expression", "Linear regression", "GPR"], rows
    )
