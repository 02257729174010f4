from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from yawline_services.cluster.assignment import assign
from yawline_services.cluster.fleet import places
from yawline_services.cluster.supervisor import Supervisor
from yawline_services.streams import keys
from yawline_services.streams.connection import connect, seconds
from yawline_services.streams.directory import CameraRecord, Directory, WorkerReport

loads = st.dictionaries(st.text("abcdefgh", min_size=1, max_size=2), st.floats(0, 1), max_size=20)


@given(loads)
def test_only_a_dead_workers_cameras_move(loads):
    before = assign(loads, ["1", "2", "3"], {}, loads)
    after = assign(loads, ["1", "2"], before, loads)
    assert after.keys() == loads.keys()
    assert set(after.values()) <= {"1", "2"}
    assert all(after[camera] == worker for camera, worker in before.items() if worker != "3")


@given(loads)
def test_balancing_comes_to_rest(loads):
    owners = dict.fromkeys(loads, "1")
    for _ in range(5):
        owners, before = assign(loads, ["1", "2", "3"], owners, loads, loads), owners
    assert owners == before


def test_cameras_are_shared_by_load_and_not_by_number():
    loads = {"busy": 0.6} | {f"quiet{index}": 0.1 for index in range(6)}
    owners = assign(loads, ["1", "2"], {}, loads)
    assert Counter(owners.values())[owners["busy"]] == 1


def test_workers_follow_the_nodes_cpus():
    assert places({"head": 0, "a": 2, "b": 4}, None) == {"a": 2, "b": 4}
    assert places({"head": 0, "a": 2, "b": 4}, 3) == {"a": 1, "b": 2}


def test_at_the_start_cameras_wait_for_every_worker(server):
    client = connect(server.url)
    directory, supervisor = Directory(client), Supervisor(client, "a")
    directory.put(dict.fromkeys(["door", "shop"], CameraRecord()))
    for name, expected in (("a-0", []), ("a-1", ["a-0", "a-1"])):
        directory.announce("a", 2)
        report = WorkerReport(service="a", pid=1, node="here", seen_s=seconds(client.time()), models={}, cameras={})
        client.hset(keys.WORKERS, name, report.model_dump_json())
        supervisor.step()
        assert sorted(directory.assignments().values()) == expected
