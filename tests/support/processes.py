"""Yawline as users run it, and a Ray cluster of several nodes on loopback."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.needs import until
from tests.support.servers import free_port
from yawline_services.cluster.guard import guarded_scratch
from yawline_services.cluster.ray_session import local_environment

YAWLINE = str(Path(sys.executable).with_name("yawline"))

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def yawline(*arguments, env=None, code=0, prefix=(), cwd=None):
    done = subprocess.run(
        [*prefix, YAWLINE, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=110,
        cwd=cwd,
    )
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def http_get(url, **headers):
    try:
        with _direct.open(urllib.request.Request(url, headers=headers), timeout=5) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


def samples(text):
    return {
        (s.name, *s.labels.values()): s.value for family in text_string_to_metric_families(text) for s in family.samples
    }


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


class Service:
    def __init__(self, folder, *arguments, env=None, command="run", host="127.0.0.1"):
        self.port = free_port()
        self.url, self._log = f"http://127.0.0.1:{self.port}", folder / f"service-{self.port}.log"
        self.env = {"YAWLINE_STATE_DIR": str(folder / "state")} | (env or {})
        with self._log.open("w") as log:
            line = [YAWLINE, command, "--listen", f"{host}:{self.port}", *map(str, arguments)]
            self.process = psutil.Popen(line, stdout=log, stderr=log, env=os.environ | self.env, start_new_session=True)
        try:
            until(lambda: self.process.poll() is not None or self.get("/readyz")[0] == 200, 90)
            assert self.process.poll() is None, self.log()
        except BaseException:
            self.close()
            raise

    def get(self, path, **headers):
        return http_get(self.url + path, **headers)

    def metrics(self):
        return samples(self.get("/metrics")[1])

    def command(self, *arguments, **options):
        return yawline(*arguments, env=self.env, **options).stdout

    def status(self):
        return json.loads(self.command("status", "--json"))

    def camera(self, name):
        code, text = self.get("/api/status")
        return (
            next((camera for camera in json.loads(text)["cameras"] if camera["name"] == name), {})
            if code == 200
            else {}
        )

    def log(self):
        return self._log.read_text()

    def close(self):
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(40)
            except psutil.TimeoutExpired:
                self.process.kill()
        return self.process.returncode


class RayCluster:
    """A head without CPUs, and nodes of one CPU each. It runs in a process of its own, which takes orders on a pipe."""

    def __init__(self, folder, nodes, env=None, dashboard_port=0):
        self.env = local_environment(folder / "home") | {"RAY_AUTH_MODE": "token"} | (env or {})
        line = [sys.executable, "-m", "tests.support.processes", str(dashboard_port)]
        self.process = psutil.Popen(
            line,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | self.env,
            cwd=Path(__file__).parents[2],
        )
        self.address = self._answer()
        self.nodes = [self.add_node() for _ in range(nodes)]

    def add_node(self):
        """Gives its raylet's process id."""
        print("add", file=self.process.stdin, flush=True)
        return int(self._answer())

    def kill_node_of(self, pid):
        raylet = next(parent for parent in psutil.Process(pid).parents() if parent.name() == "raylet")
        assert self.process.pid in [parent.pid for parent in raylet.parents()]
        for process in [raylet, *raylet.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()

    def actors(self, name):
        return [
            process
            for process in alive(self.process.children(recursive=True))
            if f"ray::{name}" in " ".join(process.cmdline())
        ]

    def close(self):
        self.process.stdin.close()
        self.process.wait(60)

    def _answer(self):
        return next(line for line in self.process.stdout if line.startswith("answer ")).split()[1]


def _run_cluster(dashboard_port):
    with guarded_scratch() as scratch:
        os.environ["RAY_TMPDIR"] = str(scratch)
        from ray.cluster_utils import Cluster

        small = {"object_store_memory": 80 * 2**20}
        dashboard = {
            "include_dashboard": bool(dashboard_port),
            "dashboard_host": "127.0.0.1",
            "dashboard_port": dashboard_port or free_port(),
        }
        cluster = Cluster(
            initialize_head=True,
            shutdown_at_exit=False,
            head_node_args={"num_cpus": 0} | small | dashboard,
        )
        print("answer", cluster.address, flush=True)
        for _ in sys.stdin:
            node = cluster.add_node(wait=False, num_cpus=1, **small)
            print("answer", node.all_processes["raylet"][0].process.pid, flush=True)


if __name__ == "__main__":
    _run_cluster(int(sys.argv[1]))
