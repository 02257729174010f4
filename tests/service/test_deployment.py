import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import yaml

from tests.support.needs import ROOT, material, program, until
from tests.support.processes import YAWLINE, RayCluster, alive, http_get
from tests.support.producer import Producer
from tests.support.samples import json_lines
from tests.support.servers import free_port
from yawline_services.config import load_settings

CHART = ROOT / "deploy/helm/yawline"


def run(*line, env=None, cwd=None):
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True, env=os.environ | (env or {}), cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def strict(schema):
    if isinstance(schema, dict):
        closed = {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else {}
        return closed | {key: strict(value) for key, value in schema.items()}
    return schema


def test_each_alert_has_a_passing_unit_test():
    run(program("promtool"), "test", "rules", ROOT / "deploy/prometheus/alerts_test.yaml")
    rules = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"][0]["rules"]
    tests = yaml.safe_load((ROOT / "deploy/prometheus/alerts_test.yaml").read_text())["tests"]
    assert {rule["alert"] for rule in rules} == {test["name"] for test in tests}


def test_the_chart_passes_the_strict_schemas(tmp_path):
    run(program("helm"), "lint", "--strict", CHART)
    rendered = run(
        program("helm"), "template", "site", CHART, "--set", "serviceMonitor.enabled=true,prometheusRule.enabled=true"
    )
    objects = {found["kind"]: found for found in yaml.safe_load_all(rendered)}
    assert objects.keys() == {"RayJob", "ConfigMap", "Service", "ServiceMonitor", "PrometheusRule"}
    definition = yaml.safe_load(material("kuberay/ray.io_rayjobs.yaml").read_text())
    (version,) = [version for version in definition["spec"]["versions"] if version["name"] == "v1"]
    jsonschema.validate(objects["RayJob"], strict(version["schema"]["openAPIV3Schema"]))
    for kind in ("ConfigMap", "Service"):
        kubernetes_validate.validate(objects[kind], kubernetes_validate.latest_version(), strict=True)
    (tmp_path / "s.yaml").write_text(objects["ConfigMap"]["data"]["yawline.yaml"])
    assert load_settings(tmp_path / "s.yaml").cameras == {}
    assert f"ray=={objects['RayJob']['spec']['rayClusterSpec']['rayVersion']}" in (ROOT / "constraints.txt").read_text()


def test_compose_has_no_default_password_and_publishes_on_loopback_only():
    line = program("docker-compose"), "-f", ROOT / "deploy/compose.yaml", "config"
    secrets = dict.fromkeys(("RAY_AUTH_TOKEN", "REDIS_PASSWORD", "YAWLINE_TOKEN", "GRAFANA_PASSWORD"), "secret")
    services = yaml.safe_load(run(*line, env=secrets))["services"]
    assert {
        name: port["host_ip"] for name, service in services.items() for port in service.get("ports", [])
    } == dict.fromkeys(("yawline", "grafana"), "127.0.0.1")
    for name in secrets:
        with pytest.raises(AssertionError, match=f"set {name}"):
            run(*line, env=secrets | {name: ""})
    assert "lobby" in load_settings(ROOT / "deploy/yawline.yaml").cameras


def test_ray_job_submit_processes_real_video_and_stopping_it_stops_every_actor(tmp_path, own, server):
    clip, port = material("data/video/book.mkv"), free_port()
    cluster = own(RayCluster(tmp_path, 1, {"YAWLINE_REDIS_URL": server.url}, port))
    job, env = (
        [Path(sys.executable).with_name("ray"), "job"],
        cluster.env | {"RAY_API_SERVER_ADDRESS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1"},
    )
    until(lambda: http_get(f"http://127.0.0.1:{port}/api/version")[0])
    run(
        *job,
        "submit",
        "--submission-id",
        "yawline",
        "--no-wait",
        "--",
        YAWLINE,
        "run",
        clip,
        "--ray",
        "auto",
        "--listen",
        "127.0.0.1:0",
        env=env,
    )
    reader = Producer(server.url, "book")
    until(lambda: reader.count() > 50, 80)
    assert any(result["faces"] for result in reader.read())
    actors = cluster.actors("WorkerActor") + cluster.actors("SupervisorActor")
    assert len(actors) == 2
    run(*job, "stop", "yawline", env=env)
    until(lambda: not alive(actors))


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("origin", ["wheel", "git", "dockerfile"])
def test_a_clean_install_works_outside_the_checkout(tmp_path, clip, origin):
    run(sys.executable, "-m", "venv", tmp_path / "env")
    pip = tmp_path / "env/bin/python", "-m", "pip"
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", "-w", tmp_path, ROOT)
        run(*pip, "install", *tmp_path.glob("*.whl"))
    elif origin == "git":
        run(*pip, "install", f"git+{ROOT.as_uri()}")
    else:
        steps = (ROOT / "deploy/Dockerfile").read_text().replace("/src", str(tmp_path / "src"))
        (tmp_path / "src").mkdir()
        for copy in re.findall(r"^COPY (.*)", steps, re.MULTILINE):
            run("cp", "-r", *copy.split(), cwd=ROOT)
        run(
            "sh",
            "-c",
            re.search(r"^RUN (python .*)", steps, re.MULTILINE)[1],
            env={"PATH": f"{tmp_path}/env/bin:{os.environ['PATH']}"},
        )
    results = json_lines(run(tmp_path / "env/bin/yawline", "run", clip, "--workers", 2, "--until-done", cwd=tmp_path))
    assert [len(result["faces"]) for result in results] == [1] * 100
