import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from yawline import ViewSettings, geometry
from yawline.lens import Lens

angles = st.tuples(st.floats(-179, 179), st.floats(-85, 85), st.floats(-179, 179))


def reference(yaw, pitch, roll):
    return Rotation.from_euler("YXZ", [yaw, -pitch, roll], degrees=True)


@given(angles)
def test_rotations_agree_with_scipy_and_return_their_angles(angles):
    matrix = geometry.rotation_matrices(angles)
    assert matrix == pytest.approx(reference(*angles).as_matrix(), abs=1e-9)
    assert geometry.euler_deg(geometry.quaternion_from_matrix(matrix.tolist())) == pytest.approx(angles, abs=1e-5)


@given(angles, angles)
def test_composition_and_separation_agree_with_scipy(first, second):
    a, b = reference(*first), reference(*second)
    composed = geometry.compose(a.as_quat(), b.as_quat())
    assert geometry.matrix_from_quaternion(composed) == pytest.approx((a * b).as_matrix(), abs=1e-9)
    assert geometry.separation_deg(a.as_quat(), b.as_quat()) == pytest.approx(
        np.degrees((a * b.inv()).magnitude()), abs=1e-4
    )


def test_positive_yaw_points_the_nose_to_the_left_and_positive_pitch_up():
    right, down, _ = geometry.facing(reference(30, 20, 0).as_quat())
    assert right < 0
    assert down < 0


@pytest.mark.parametrize(
    ("yaw", "expected"), [(-120, -90), (-67.6, -90), (-67.4, -45), (22.4, 0), (22.6, 45), (67.6, 90)]
)
def test_class_boundaries(yaw, expected):
    assert geometry.pose_class(yaw) == expected


@given(st.floats(-0.6, 0.6), st.floats(-0.4, 0.4))
def test_a_distorted_lens_undoes_opencvs_projection(x, y):
    distortion = [-0.2, 0.05, 0.001, 0.002]
    settings = ViewSettings(
        intrinsics={"width": 640, "height": 480, "fx": 500, "fy": 490, "cx": 315, "cy": 244, "distortion": distortion}
    )
    matrix = np.array([[500, 0, 315], [0, 490, 244], [0, 0, 1.0]])
    pixel = cv2.projectPoints(np.array([[x, y, 1.0]]), np.zeros(3), np.zeros(3), matrix, np.array(distortion))[
        0
    ].reshape(1, 2)
    assert Lens(settings, (1280, 960)).rays((pixel + 0.5) * 2)[0] == pytest.approx([x, y, 1], abs=1e-3)
