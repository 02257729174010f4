import cv2
import msgpack
import numpy as np
import onnx
import pytest

from tests.support.needs import material
from tests.support.samples import nearly, portrait
from yawline import InputError, ModelError, Models, ModelSettings, Pipeline, ViewSettings
from yawline.frame import Frame
from yawline_services.simulation.scripts import corridor, crowd, lobby


def only_face(image, models=None, **settings):
    (face,) = Pipeline(ViewSettings(**settings), models).process(image, 0.0).faces
    return face


@pytest.mark.parametrize(
    "angles", [(0, 0, 0), (45, 0, 0), (-45, 0, 0), (85, 0, 0), (-85, 0, 0), (0, 25, 0), (10, -25, 0), (0, 0, 35)]
)
def test_pose_has_the_contracts_signs(angles):
    face = only_face(portrait(*angles))
    assert (face.pose.yaw_deg, face.pose.pitch_deg, face.pose.roll_deg) == pytest.approx(angles, abs=9)
    assert face.pose_class == round(angles[0] / 45) * 45


def test_a_pipeline_that_is_handed_over_at_every_frame_gives_the_same_results(models):
    scene, kept, moved = corridor(), Pipeline(models=models), Pipeline(models=models)
    for step in range(60):
        image, state = scene.render(step / 15)[0], msgpack.packb(moved.state())
        moved = Pipeline(models=models)
        moved.restore(msgpack.unpackb(state))
        ours, theirs = (
            [[face.track_id, *face.box, face.pose.yaw_deg] for face in pipeline.process(image, step / 15).faces]
            for pipeline in (moved, kept)
        )
        assert ours == nearly(theirs)
    assert kept.track_count()
    kept.end()
    assert len(msgpack.packb(kept.state())) < 100, "no pixels outlive the stream"


def test_a_thorough_reading_of_a_mirrored_crop_is_the_mirror_image(models):
    image = portrait(23, 8)
    x, y, width, height = only_face(image).box
    luma, network = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), models.face_network
    (quick,), (own,) = (
        network.read(luma, [((x, y, width, height), 0.0)], None, thorough) for thorough in (False, True)
    )
    (mirrored,) = network.read(luma[:, ::-1].copy(), [((640 - x - width, y, width, height), 0.0)], None, True)
    assert own.box == pytest.approx(quick.box, abs=0.04 * height)
    assert np.abs(own.landmarks - quick.landmarks).mean() < 0.015 * height
    assert own.rotation == pytest.approx(mirrored.rotation * np.array([1, -1, -1, 1]), abs=0.005)


def test_the_ear_of_a_turning_head_starts_no_track(models):
    scene, pipeline = lobby(), Pipeline(models=models)
    times_s = [step / 10 + 0.025 for step in range(100)]
    images = (cv2.imdecode(cv2.imencode(".jpg", scene.render(time_s)[0])[1], cv2.IMREAD_COLOR) for time_s in times_s)
    results = map(pipeline.process, images, times_s, strict=True)
    assert {tuple(sorted(face.track_id for face in result.faces)) for result in results} == {(1, 2)}


def test_a_face_has_every_field_or_a_reason():
    face = only_face(portrait(40))
    assert face.landmarks.shape == (68, 2)
    assert sum(face.codebook.posterior) == pytest.approx(1)
    assert face.frontal.points.mean(0) == pytest.approx([0, 0], abs=1e-3)
    assert np.linalg.norm(face.frontal.points[19:25].mean(0) - face.frontal.points[25:31].mean(0)) == pytest.approx(
        100, abs=0.01
    )
    assert (face.world_pose, face.reasons) == (None, {"world_pose": "no_field_of_view"})


@pytest.mark.parametrize("codebook", ["network", "sift"])
@pytest.mark.parametrize("yaw", [8, 45, 88])
def test_a_mirrored_face_gets_the_mirrored_posterior(codebook, yaw):
    models, image = Models(ModelSettings(codebook=codebook)), portrait(yaw)
    face, mirrored = only_face(image, models), only_face(image[:, ::-1], models)
    assert mirrored.pose.yaw_deg == pytest.approx(-face.pose.yaw_deg, abs=4)
    assert mirrored.codebook.posterior == pytest.approx(face.codebook.posterior[::-1], abs=0.15)


def test_a_blank_crop_gets_no_guess(models):
    blank = np.full((1, 64, 64), 90, np.uint8)
    assert models.codebook.classify(blank, models.face_network.run(blank)[1]) == [None]


@pytest.mark.parametrize(
    "change",
    [
        lambda i: cv2.cvtColor(i, cv2.COLOR_BGR2GRAY),
        lambda i: cv2.cvtColor(i, cv2.COLOR_BGR2BGRA),
        lambda i: i.astype(np.uint16) * 257,
    ],
)
def test_grey_alpha_and_16_bits_give_the_same_pose(change):
    assert only_face(change(portrait(30))).pose.yaw_deg == pytest.approx(only_face(portrait(30)).pose.yaw_deg, abs=2.5)


@pytest.mark.parametrize("distance_m", [0.42, 0.8, 4.0])
def test_faces_are_found_from_24_px_to_a_whole_frame(distance_m):
    assert only_face(portrait(20, distance_m=distance_m)).pose.yaw_deg == pytest.approx(20, abs=10)


def test_a_crowd_keeps_its_tracks():
    scene, pipeline = crowd(10, (960, 540)), Pipeline()
    ids = [
        {face.track_id for face in pipeline.process(scene.render(step / 25)[0], step / 25).faces} for step in range(8)
    ]
    assert ids[0] == ids[-1] == set(range(1, 11))


def test_time_going_back_starts_new_tracks():
    pipeline, image = Pipeline(), portrait()
    assert [pipeline.process(image, time_s).faces[0].track_id for time_s in (5, 5.04, 0)] == [1, 1, 2]


def test_view_settings_apply_without_changing_the_callers_image():
    image = portrait(40)
    before = image.copy()
    assert only_face(np.rot90(image), rotate_deg=90).pose_class == 45
    assert only_face(image, mirror=True).pose_class == -45
    for settings in ({"exclude": [[(0.3, 0), (0.7, 0), (0.7, 1), (0.3, 1)]]}, {"min_face_px": 200}):
        assert Pipeline(ViewSettings(**settings)).process(image).faces == []
    assert (image == before).all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (2000, 3, 3), (360, 640, 3)])
def test_blank_images_of_any_shape_have_no_face(shape):
    assert Pipeline().process(np.zeros(shape, np.uint8), 0).faces == []


@pytest.mark.parametrize("image", [None, np.zeros((4, 4)), np.zeros((0, 4), np.uint8), np.zeros((4, 4, 2), np.uint8)])
def test_a_bad_image_is_a_clear_error(image):
    with pytest.raises(InputError, match="image"):
        Pipeline().process(image, 0)


def test_yunet_works_with_a_free_or_a_fixed_input_size(tmp_path):
    free = material("peers/yunet_n_dynamic.onnx")
    model = onnx.load(free)
    for dimension, length in zip(model.graph.input[0].type.tensor_type.shape.dim, (1, 3, 640, 640), strict=True):
        dimension.dim_value = length
    onnx.save(model, tmp_path / "fixed.onnx")
    first, second = (
        only_face(portrait(30), Models(ModelSettings(detector=path))) for path in (free, tmp_path / "fixed.onnx")
    )
    assert first.box == pytest.approx(second.box, abs=0.01)
    assert first.pose_class == 45


def test_the_oci_localizer_finds_a_real_face():
    from yawline_services.training.datasets import load_photos

    photos, detector = load_photos(material("data"), "london", "test"), Models(ModelSettings(detector="oci")).detector
    fronts = np.flatnonzero(photos.labels["view_deg"] == 0)[:6]
    found = [detector.detect(Frame.from_array(photos.image(index)), 0.45)[0].box for index in fronts]
    assert np.array(found) == pytest.approx(photos.labels["box"][fronts], abs=60)


def test_a_model_of_another_version_or_a_pickle_is_refused(tmp_path):
    np.savez(tmp_path / "normalizer.npz", kind="normalizer", format_version=2)
    with pytest.raises(ModelError, match="format version 2"):
        Models(ModelSettings(folder=tmp_path)).load()
    np.savez(tmp_path / "normalizer.npz", kind=np.array([{}], object))
    with pytest.raises(ModelError, match="not a readable"):
        Models(ModelSettings(folder=tmp_path)).load()
