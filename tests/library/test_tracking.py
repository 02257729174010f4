from hypothesis import given
from hypothesis import strategies as st

from yawline import geometry
from yawline.tracking.smoothing import steadied
from yawline.tracking.tracker import Tracker


def test_a_track_survives_a_gap_of_a_second_but_an_id_is_never_reused():
    tracker, box = Tracker(), (100, 100, 40, 50)
    assert [tracker.update([box], time_s) for time_s in (0, 0.04, 1.1, 9)] == [[1], [1], [1], [2]]


def test_two_people_keep_their_tracks_when_they_cross():
    tracker = Tracker()
    for step in range(60):
        first, second = (20 + 5 * step, 100, 40, 50), (320 - 5 * step, 104, 40, 50)
        hidden = abs(first[0] - second[0]) < 25
        ids = tracker.update([first] if hidden else [first, second], step / 25)
    assert ids == [1, 2]


@given(st.lists(st.lists(st.tuples(*[st.floats(1, 300)] * 4), max_size=6), max_size=12))
def test_ids_are_distinct_and_a_restored_tracker_carries_on_alike(frames):
    tracker = Tracker()
    for step, found in enumerate(frames):
        twin, known = Tracker(), set(tracker.tracks)
        twin.restore(tracker.state())
        ids = tracker.update(found, step / 10)
        assert len(set(ids)) == len(found)
        assert all(a == b for a, b in zip(ids, twin.update(found, step / 10), strict=True) if a in known)


def test_the_class_holds_while_yaw_wavers_at_a_boundary():
    steady, classes = None, set()
    for step in range(50):
        steady = steadied(steady, step / 5, geometry.IDENTITY, 22.5 - (-1) ** step * 1.5)
        classes.add(steady.pose_class)
    assert classes == {0}
