import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.samples import points
from yawline import InputError, LandmarkSet, Pipeline, ViewSettings
from yawline.calibration import MountCalibrator
from yawline_services.evaluation.cameras import play
from yawline_services.simulation.scene import Scene
from yawline_services.simulation.scripts import passers_by, standing


def events_of(yaws, step_s=0.1, **settings):
    """None stands for a message without the face."""
    pipeline = Pipeline(ViewSettings(**({"targets": [{"name": "camera"}]} | settings)))
    messages = [
        LandmarkSet(step * step_s, *(([], []) if yaw is None else ([points(yaw)], ["ann"])), (640, 360))
        for step, yaw in enumerate(yaws)
    ]
    return [event for result in pipeline.process_landmarks(messages) for event in result.events] + pipeline.end(
        "landmarks"
    )


def test_a_glance_gives_a_start_and_an_end_with_its_dwell():
    start, end = events_of([60] * 5 + [0] * 11 + [60] * 10)
    assert (start.type, start.time_s, start.track_id, start.target) == ("attention_start", 0.5, "ann", "camera")
    assert (end.type, end.dwell_s) == ("attention_end", pytest.approx(1.0))


def test_short_glances_and_short_breaks_give_no_event():
    assert events_of([60, 0, 0, 0, 60, 60]) == []
    assert len(events_of([0] * 10 + [60] + [0] * 10 + [None] * 3 + [0] * 10)) == 2


@given(st.lists(st.sampled_from([0, 0, 0, 21, 60, None]), max_size=60), st.sampled_from([0.1, 0.4, 3]))
def test_every_start_gets_exactly_one_end(yaws, step_s):
    types = [event.type for event in events_of(yaws, step_s)]
    assert types == ["attention_start", "attention_end"] * math.ceil(len(types) / 2)


def test_directions_follow_the_mount_and_zones_limit_who_counts():
    left_edge = [(0, 0), (0.2, 0), (0.2, 1), (0, 1)]
    targets = [
        {"name": "door", "direction": {"yaw_deg": 70}},
        {"name": "wall", "direction": {"yaw_deg": 30}},
        {"name": "till", "zone": left_edge, "tolerance_deg": 80},
    ]
    assert {event.target for event in events_of([30] * 10, targets=targets, fov_deg=60, mount={"yaw_deg": 40})} == {
        "door"
    }


def test_a_place_is_faced_from_where_the_head_is():
    targets = [{"name": "shelf", "place_m": (-1, 0, 0.5)}, {"name": "other", "place_m": (1, 0, 0.5)}]
    scene = Scene([standing(1, (0, 0, 1.5), lambda _: (45, 0, 0))])
    played = play(scene, Pipeline(ViewSettings(fov_deg=60, targets=targets)), 1, 10)
    assert [event.target for result, _ in played for event in result.events] == ["shelf"]


@pytest.mark.parametrize("place_m", [(0, 0.8, 1.4), (0.6, 0.8, 1.4), (-0.6, 1.1, 1.4)])
def test_world_pose_does_not_depend_on_where_the_head_is(place_m):
    scene = Scene([standing(1, place_m, lambda _: (25, 0, 0))], fov_deg=80, mount_deg=(0, -30, 0))
    (face,) = Pipeline(ViewSettings(fov_deg=80, mount={"pitch_deg": -30})).process(scene.render(0)[0]).faces
    assert (face.world_pose.yaw_deg, face.world_pose.pitch_deg) == pytest.approx((25, 0), abs=7)


def test_calibration_finds_the_mount_or_says_that_people_are_too_few():
    calibrator = MountCalibrator()
    with pytest.raises(InputError, match="too few people"):
        calibrator.estimate()
    for result, _ in play(passers_by(12, -25, 5), Pipeline(ViewSettings(fov_deg=60)), 18, 6):
        calibrator.add(result)
    assert (calibrator.estimate().pitch_deg, calibrator.estimate().roll_deg) == pytest.approx((-25, 5), abs=4)
