"""Starts local Ray, or joins a cluster, without calling any outside host."""

import logging
import os
import secrets
import site
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from yawline.errors import YawlineError
from yawline_services.config import host_and_port
from yawline_services.redaction import redact

QUIET_ENVIRONMENT = {
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",  # One report is sent even when they are off.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}


def local_environment(home: Path) -> dict[str, str]:
    """What keeps a Ray on this machine to loopback. It must be set before Ray is imported."""
    home.mkdir(exist_ok=True)
    # Ray asks three cloud metadata addresses where it runs, unless it finds this file.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return QUIET_ENVIRONMENT | {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_worker_niceness": "0",  # By default, any other busy process would starve the workers.
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


@contextmanager
def ray_session(address: str | None, scratch: Path) -> Iterator[None]:
    os.environ.update(QUIET_ENVIRONMENT if address else local_environment(scratch / "home"))
    if address not in (None, "auto"):
        _check_reachable(address)
    import ray

    try:
        if address:
            ray.init(address, logging_level=logging.ERROR)
        else:
            ray.init(
                "local",
                include_dashboard=False,
                object_store_memory=80 * 2**20,
                logging_level=logging.ERROR,
                _temp_dir=str(scratch),
            )
    except Exception as error:  # Ray's errors share no narrower base.
        raise YawlineError(
            f"cannot {'join' if address else 'start'} Ray: {redact(str(error).strip().partition(chr(10))[0])}"
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself would try for minutes."""
    if "://" in address:
        raise YawlineError(
            "--ray takes the head's HOST:PORT, or `auto`; from outside the cluster, use `ray job submit`"
        )
    try:
        socket.create_connection(host_and_port(address), timeout=5).close()
    except OSError as error:
        raise YawlineError(f"cannot reach Ray at {redact(address)}: {error.strerror or error}") from None
