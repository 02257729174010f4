import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel

import yawline
from tests.support.samples import points
from yawline import geometry
from yawline.layouts import MEDIAPIPE_68, MIRRORED_68
from yawline.normalization.gaussian_process import GaussianProcess, Kernel, negative_log_likelihood
from yawline.normalization.registration import in_frontal_frame

RNG = np.random.default_rng(0)
INPUTS, TARGETS, KERNEL = (
    RNG.normal(size=(25, 3)),
    RNG.normal(size=(25, 2)),
    Kernel(1.3, 0.4, 0.7, 0.2, np.array([0.5, 2, 0.1])),
)
FRONT = in_frontal_frame(points()[None, 17:].copy())[0]


def test_the_gaussian_process_agrees_with_scikit_learn():
    kernel = (
        ConstantKernel(1.3) * RBF(KERNEL.relevance**-0.5)
        + ConstantKernel(0.4) * DotProduct(1e-9)
        + ConstantKernel(0.7)
        + WhiteKernel(0.2)
    )
    theirs, ours = (
        GaussianProcessRegressor(kernel, optimizer=None).fit(INPUTS, TARGETS),
        GaussianProcess(KERNEL, INPUTS, TARGETS),
    )
    mean, deviation = theirs.predict(INPUTS + 0.3, return_std=True)
    assert ours.mean(INPUTS + 0.3) == pytest.approx(mean, abs=1e-6)
    assert ours.variance(INPUTS + 0.3) == pytest.approx(deviation[:, 0] ** 2, abs=1e-6)
    assert negative_log_likelihood(KERNEL.logs, INPUTS, TARGETS)[0] == pytest.approx(
        -theirs.log_marginal_likelihood_value_
    )


def test_its_gradient_agrees_with_finite_differences():
    numerical = approx_fprime(KERNEL.logs, lambda logs: negative_log_likelihood(logs, INPUTS, TARGETS)[0], 1e-6)
    assert negative_log_likelihood(KERNEL.logs, INPUTS, TARGETS)[1] == pytest.approx(numerical, abs=1e-3)


@given(st.floats(-90, 90), st.floats(-45, 45), st.floats(-180, 180), st.floats(0.01, 30))
def test_any_view_at_any_scale_gives_the_pose_and_the_front(yaw, pitch, roll, scale):
    found = yawline.normalize(points(yaw, pitch, roll) * scale)
    matrix = geometry.matrix_from_quaternion(found.quaternions[0])
    assert geometry.separations_deg(matrix, geometry.rotation_matrices([yaw, pitch, roll])) < 4
    assert np.sqrt(np.mean((found.points[0] - FRONT) ** 2)) < 2


def test_there_is_no_jump_where_two_poses_meet():
    found = yawline.normalize([points(yaw, 12) for yaw in np.arange(-90, 90, 0.1)])
    assert np.abs(np.diff(found.points, axis=0)).max() < 0.25
    assert np.abs(np.diff(found.angles_deg, axis=0)).max() < 0.4


def test_sigma_grows_with_noise_and_on_the_hidden_side():
    clean, noisy, turned = yawline.normalize([points(), points() + RNG.normal(0, 2, (68, 2)), points(75)]).sigma
    assert noisy.mean() > 1.3 * clean.mean()
    assert turned[[0, 19]].mean() > turned[[9, 28]].mean()


def test_all_layouts_and_a_few_missing_points_agree():
    face, mesh = points(30, 10), np.zeros((478, 2))
    mesh[MEDIAPIPE_68] = face
    holed = face.copy()
    holed[[20, 38, 50]] = np.nan
    for other, tolerance in ((face[17:], 1e-3), (mesh, 1e-3), (mesh[:468], 1e-3), (holed, 1.5)):
        assert yawline.normalize(other).points == pytest.approx(yawline.normalize(face).points, abs=tolerance)


def test_a_mirrored_face_has_the_opposite_yaw():
    assert yawline.normalize(points(40)[MIRRORED_68] * [-1, 1]).angles_deg[0, 0] == pytest.approx(-40, abs=3)


@pytest.mark.parametrize(
    "shape",
    [
        np.zeros((68, 2)),
        np.arange(136).reshape(68, 2),
        RNG.permutation(points()),
        np.full((68, 2), np.inf),
        RNG.random((68, 2)),
    ],
)
def test_points_that_are_no_face_are_refused_and_spare_their_batch(shape):
    found = yawline.normalize([shape, points()])
    assert found.reasons[0] is not None
    assert np.isnan(found.points[0]).all()
    assert found.reasons[1] is None


def test_a_wrong_count_is_a_clear_error():
    with pytest.raises(yawline.InputError, match="has 67 points"):
        yawline.normalize(points()[1:])


def test_the_papers_method_covers_its_own_quadrant_only():
    found = yawline.normalize(
        [points(30, 15), points(-60)], models=yawline.Models(yawline.ModelSettings(normalizer="paper"))
    )
    assert found.reasons == [None, "outside_pose_range"]
    assert np.sqrt(np.mean((found.points[0] - FRONT) ** 2)) < 3
