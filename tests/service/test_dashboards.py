"""The running demo, seen by a real Prometheus and a real browser."""

import json
import re
import subprocess
from contextlib import closing
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.needs import ROOT, program, until
from tests.support.processes import YAWLINE, Service, http_get
from tests.support.servers import free_port

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with closing(Service(tmp_path_factory.mktemp("demo"), command="demo")) as service:
        yield service


@pytest.fixture
def page():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=program("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        ) as browser,
    ):
        page, errors = browser.new_page(), []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


def changes(canvas):
    drawn = set()
    return until(lambda: drawn.add(canvas.evaluate("canvas => canvas.toDataURL()")) or len(drawn) > 3)


def test_the_demo_prints_poses_and_says_that_it_is_simulated(demo):
    until(
        lambda: all(
            re.search(rf"simulated {name} +track \d+ +yaw", demo.log()) for name in ("lobby", "corridor", "shop")
        )
    )
    assert "cameras are simulated" in demo.log()


def test_every_dashboard_query_returns_data(demo, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    (tmp_path / "p.yaml").write_text(
        "global: {scrape_interval: 1s}\n"
        f"scrape_configs: [{{job_name: yawline, static_configs: [{{targets: ['127.0.0.1:{demo.port}']}}]}}]"
    )
    panels = json.loads((ROOT / "deploy/grafana/dashboards/yawline.json").read_text())["panels"]
    queries = [
        re.sub(r"\$__\w+", "1m", target["expr"]).replace("$camera", "lobby")
        for panel in panels
        for target in panel.get("targets", [])
    ]

    def has_data(query):
        code, text = http_get(f"http://{address}/api/v1/query?{urlencode({'query': query})}")
        return code == 200 and any(series["value"][1] != "NaN" for series in json.loads(text)["data"]["result"])

    line = [
        program("prometheus"),
        f"--config.file={tmp_path}/p.yaml",
        f"--storage.tsdb.path={tmp_path}/data",
        f"--web.listen-address={address}",
    ]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as prometheus:
        try:
            until(lambda: has_data("sum(rate(yawline_faces_total[1m])) > 0"), 60)
            assert len(queries) > 25
            assert [query for query in queries if not has_data(query)] == []
        finally:
            prometheus.kill()


def test_the_page_shows_heads_turning(demo, page):
    page.goto(demo.url)
    expect(page.locator(".tile.online")).to_have_count(3)
    assert changes(page.get_by_label("lobby", exact=True))
    page.get_by_text("lobby", exact=True).click()
    for chart in ("history", "posterior", "landmarks"):
        assert changes(page.locator(f"#{chart}"))
    expect(page.locator("#events")).to_contain_text("turned to")
    page.get_by_text("Cluster").click()
    expect(page.locator("#camera-table tr")).to_have_count(4)
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_foreign_hosts_and_origins_are_refused(demo):
    assert demo.get("/api/status", Host="attacker.example")[0] == 403
    assert demo.get("/api/status", Origin="http://attacker.example")[0] == 403
    assert demo.get("/api/status", Host=f"localhost:{demo.port}")[0] == 200


def test_the_page_with_a_token_and_a_camera_that_goes_offline_and_returns(tmp_path, own, server, page):
    service = own(Service(tmp_path, "--workers", 1, env={"YAWLINE_TOKEN": "sesame", "YAWLINE_REDIS_URL": server.url}))
    assert [service.get(path)[0] for path in ("/api/status", "/api/live?camera=a", "/metrics", "/healthz")] == [
        401,
        401,
        200,
        200,
    ]
    page.goto(service.url)
    page.get_by_label("Token").fill("sesame")
    page.get_by_role("button", name="Open").click()
    expect(page.locator("#empty")).to_be_visible()
    name = "<img src=x onerror=alert(1)>"
    for _ in range(2):
        with subprocess.Popen([YAWLINE, "feed", name, "sim:lobby", "--redis", server.url]) as feeder:
            try:
                expect(page.locator(".tile.online .name")).to_have_text(name)
                assert changes(page.locator(".tile canvas"))
            finally:
                feeder.terminate()
        expect(page.locator(".tile.offline .mark")).to_be_visible()
