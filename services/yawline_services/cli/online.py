"""Commands that run the service, or talk to one."""

import signal
import sys
from typing import Annotated

from typer import Argument, Option

from yawline.errors import InputError
from yawline_services.cli import options
from yawline_services.cli.options import client_for, service_settings

Workers = Annotated[int | None, Option("--workers", metavar="N", help="Default: one for each CPU of the cluster.")]


def run(
    sources: Annotated[
        list[str] | None, Argument(metavar="[[NAME=]SOURCE]...", help="URLs, files, folders or webcams.")
    ] = None,
    config: options.Config = None,
    redis: options.Redis = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Join this Ray cluster, or `auto`. Default: start one here.")
    ] = None,
    workers: Workers = None,
    listen: options.Listen = None,
    output: options.Output = None,
    events: options.Events = None,
    until_done: Annotated[bool, Option("--until-done", help="Exit once finite sources are drained.")] = False,
    detector: options.Detector = None,
    models: options.ModelsFolder = None,
    codebook: options.Codebook = None,
    normalizer: options.Normalizer = None,
) -> int:
    """Run the service."""
    from yawline_services import service
    from yawline_services.config import overridden
    from yawline_services.ingest.sources import listed_sources, named_source

    options.hide_passwords()
    settings = overridden(
        service_settings(config, models, detector=detector, codebook=codebook, normalizer=normalizer),
        workers=workers,
        listen=listen,
    )
    named = listed_sources(settings)
    for name, source in map(named_source, sources or []):
        if named.get(name):
            raise InputError(f"two sources are called {name}; name them with NAME=SOURCE")
        named[name] = source
    return int(not service.run(service.RunOptions(settings, named, redis or None, ray, output, events, until_done)))


def demo(
    listen: options.Listen = None,
    workers: Workers = 2,
    seconds: Annotated[float | None, Option(help="Stop after this long.")] = None,
) -> int:
    """Run the service on three simulated cameras, and print live poses."""
    from yawline_services.demo import run_demo

    return int(not run_demo(listen, workers, seconds))


def feed(
    name: Annotated[str, Argument(metavar="NAME")],
    source: Annotated[str, Argument(metavar="SOURCE", help="A URL, a file, a folder or a webcam.")],
    redis: options.Redis = None,
    config: options.Config = None,
) -> int:
    """Push a camera into Redis from an edge machine, with no Ray."""
    from yawline_services.config import camera_name
    from yawline_services.ingest.sources import Source
    from yawline_services.progress import Bars
    from yawline_services.streams.feeder import Feeder

    options.hide_passwords()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    parsed, settings = Source.parse(source), service_settings(config).camera(camera_name(name))
    parsed.with_credentials(settings)
    feeder = Feeder(client_for(redis), name, parsed, settings, standby=False)
    try:
        with Bars() as bars:
            while not feeder.wait(0.1):
                bars.show(name, feeder.reader.seq, feeder.reader.total)
    except KeyboardInterrupt:
        feeder.stop(sign_off=True)
        return 0 if feeder.reader.live else 130
    return int(bool(feeder.problems))


def tail(
    cameras: Annotated[list[str] | None, Argument(metavar="[CAMERA]...", help="Default: all.")] = None,
    redis: options.Redis = None,
    events: Annotated[bool, Option("--events", help="Follow events, not results.")] = False,
    dead: Annotated[bool, Option("--dead", help="Follow dead letters, not results.")] = False,
    from_start: Annotated[bool, Option("--from-start", help="Begin with the oldest that is retained.")] = False,
    count: Annotated[int | None, Option("--count", "-n", min=1, help="Exit after this many.")] = None,
) -> None:
    """Follow results as JSON Lines."""
    import itertools

    from yawline_services.config import camera_name
    from yawline_services.outputs import to_json
    from yawline_services.streams.follow import follow

    options.hide_passwords()
    stream = "dead" if dead else "events" if events else "results"
    for message in itertools.islice(
        follow(client_for(redis), list(map(camera_name, cameras or [])), stream, from_start), count
    ):
        sys.stdout.buffer.write(to_json(message | {"excerpt": message["excerpt"].hex()} if dead else message))
        sys.stdout.buffer.flush()


def status(redis: options.Redis = None, as_json: options.Json = False) -> None:
    """Show workers and cameras: who owns what, with rates and lag."""
    from yawline_services.monitoring.status import read_status
    from yawline_services.outputs import to_json
    from yawline_services.tables import print_table

    found = read_status(client_for(redis)).to_message()
    if as_json:
        sys.stdout.buffer.write(to_json(found))
        return
    workers = [[w["name"], w["node"], w["pid"], f"{w['load']:.0%}", len(w["cameras"])] for w in found["workers"]]
    print_table(
        f"Workers: {len(workers)} of {found['workers_wanted']}", ["Worker", "Node", "Pid", "Load", "Cameras"], workers
    )
    figures = ("worker", "results_per_s", "backlog", "lag_s", "dropped", "dead", "tracks")
    cameras = [
        [c["name"], f"{c['state']}: {c['detail']}" if c["detail"] else c["state"], *map(c.get, figures)]
        for c in found["cameras"]
    ]
    print_table(
        f"Cameras: {len(cameras)}",
        ["Camera", "State", "Worker", "Results/s", "Backlog", "Lag (s)", "Dropped", "Dead", "Tracks"],
        cameras,
    )
