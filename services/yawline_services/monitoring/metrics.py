"""The cluster's Prometheus metrics. The counts live in Redis, so they do not fall when a worker dies."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from yawline.geometry import POSE_CLASSES
from yawline_services.monitoring.status import CameraStatus, Status
from yawline_services.streams.counts import DEAD_CAUSES, DELAY_BOUNDS_S, DROPS, REFUSALS, STAGES, is_service_wide

Rows = Iterable[tuple[Sequence[str], float]]

_CAMERA_GAUGES: dict[str, tuple[str, Callable[[CameraStatus], float]]] = {
    "camera_up": ("1 while the source delivers, whether or not anybody is in view.", lambda c: c.state == "online"),
    "camera_finished": ("1 once a finite source has been read whole.", lambda c: c.state == "finished"),
    "backlog_messages": ("Messages that have no outcome yet.", lambda c: c.backlog),
    "lag_seconds": ("How long the oldest message without an outcome has waited.", lambda c: c.lag_s),
    "last_result_age_seconds": ("Time since the last result; 0 before the first.", lambda c: c.last_result_age_s or 0),
    "tracks": ("Heads being tracked.", lambda c: c.counts.get("tracks", 0)),
}
_CAMERA_COUNTERS: dict[str, tuple[str, Callable[[CameraStatus], float]]] = {
    "messages_received": ("Messages taken from the input streams: processed, dropped or dead.", lambda c: c.received),
    "messages_processed": ("Messages that got a result.", lambda c: c.counts.get("processed", 0)),
    "faces": ("Faces in results.", lambda c: c.counts.get("faces", 0)),
}
_LABELLED_COUNTERS: dict[str, tuple[str, str, str, Sequence[object]]] = {
    "messages_dropped": ("Messages dropped.", "dropped", "reason", DROPS),
    "messages_dead": ("Messages set aside as dead letters.", "dead", "reason", DEAD_CAUSES),
    "poses": ("Faces in each pose class.", "class", "pose_class", POSE_CLASSES),
    "refusals": ("Faces for which a model gave no answer.", "refused", "reason", REFUSALS),
}


class _Families:
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> list[Metric]:
        return self._families


def render(status: Status, redis_up: bool, unreported_errors: int) -> bytes:
    return generate_latest(
        _Families([*_camera_families(status.cameras), *_service_families(status, redis_up, unreported_errors)])
    )


def _camera_families(cameras: list[CameraStatus]) -> Iterator[Metric]:
    for kind, table in ((GaugeMetricFamily, _CAMERA_GAUGES), (CounterMetricFamily, _CAMERA_COUNTERS)):
        for name, (text, value) in table.items():
            yield _family(kind, name, text, ["camera"], (([camera.name], value(camera)) for camera in cameras))
    for name, (text, prefix, label, values) in _LABELLED_COUNTERS.items():
        rows = (([c.name, str(value)], c.counts.get(f"{prefix}:{value}", 0)) for c in cameras for value in values)
        yield _family(CounterMetricFamily, name, text, ["camera", label], rows)
    pairs = [(camera, target) for camera in cameras for target in _targets(camera)]
    events = (
        ([c.name, t, kind], c.counts.get(f"{kind}:{t}", 0))
        for c, t in pairs
        for kind in ("attention_start", "attention_end")
    )
    yield _family(CounterMetricFamily, "attention_events", "Attention events.", ["camera", "target", "type"], events)
    dwells = (([c.name, t], c.counts.get(f"dwell_s:{t}", 0)) for c, t in pairs)
    yield _family(
        CounterMetricFamily,
        "attention_dwell_seconds",
        "Time that heads faced a target, counted as each dwell ends.",
        ["camera", "target"],
        dwells,
    )


def _service_families(status: Status, redis_up: bool, unreported_errors: int) -> Iterator[Metric]:
    counts: Counter[str] = Counter(status.totals)
    for camera in status.cameras:
        counts.update({key: value for key, value in camera.counts.items() if is_service_wide(key)})
    stages = (([stage], counts[f"stage:{stage}"]) for stage in STAGES)
    yield _family(CounterMetricFamily, "stage_seconds", "Time spent in each stage.", ["stage"], stages)
    within = itertools.accumulate(counts[f"delay:{index}"] for index in range(len(DELAY_BOUNDS_S) + 1))
    buckets = list(zip([*map(str, DELAY_BOUNDS_S), "+Inf"], within, strict=True))
    yield HistogramMetricFamily(
        "yawline_result_delay_seconds", "From a message's arrival in Redis to its result.", buckets, counts["delay_s"]
    )
    yield CounterMetricFamily(
        "yawline_takeovers", "Cameras taken from a worker that did not let go.", counts["takeovers"]
    )
    yield CounterMetricFamily(
        "yawline_redis_errors", "Failed calls to Redis.", counts["redis_errors"] + unreported_errors
    )
    yield GaugeMetricFamily(
        "yawline_redis_up", "1 while Redis answers. Otherwise the other metrics are the last known.", redis_up
    )
    yield GaugeMetricFamily("yawline_cameras", "Cameras known.", len(status.cameras))
    yield GaugeMetricFamily("yawline_workers", "Workers alive.", len(status.workers))
    yield GaugeMetricFamily("yawline_workers_wanted", "Workers that there should be.", status.workers_wanted)
    loads = (([str(number)], worker.load) for number, worker in enumerate(status.workers.values()))
    yield _family(
        GaugeMetricFamily, "worker_load_ratio", "The share of its time that a worker is busy.", ["worker"], loads
    )
    models = sorted({pair for worker in status.workers.values() for pair in worker.models.items()})
    yield _family(
        GaugeMetricFamily,
        "model_info",
        "The models in use, by hash.",
        ["model", "version"],
        ((pair, 1) for pair in models),
    )


def _targets(camera: CameraStatus) -> list[str]:
    """Those in its settings, and those of the defaults that have been faced."""
    named = {target.name for target in camera.record.settings.targets} if camera.record.settings else None
    return sorted(
        {key.partition(":")[2] for key in camera.counts if key.startswith("dwell_s:")} if named is None else named
    )


def _family(
    kind: type[GaugeMetricFamily | CounterMetricFamily], name: str, text: str, labels: list[str], rows: Rows
) -> Metric:
    family = kind(f"yawline_{name}", text, labels=labels)
    for values, value in rows:
        family.add_metric(values, value)
    return family
