import json
import threading

import pytest

from tests.support.needs import until
from tests.support.processes import http_get
from tests.support.producer import Producer
from tests.support.rig import Rig
from tests.support.samples import jpeg
from tests.support.servers import free_port
from yawline_services.monitoring.monitor import Monitor
from yawline_services.web.app import create_app, serve


def served(client, host, token=None, pictures=True):
    """An app set up as if for `host`, served on loopback."""
    monitor, port = Monitor(client, lambda: None), free_port()
    monitor.step()
    threading.Thread(
        target=serve, args=(create_app(client, monitor, host, token, pictures), "127.0.0.1", port), daemon=True
    ).start()
    until(lambda: http_get(f"http://127.0.0.1:{port}/healthz")[0])
    return lambda path, **headers: http_get(f"http://127.0.0.1:{port}{path}", **headers)


def test_beyond_loopback_results_need_a_token_but_metrics_do_not(server):
    closed, guarded = served(server.client, "0.0.0.0"), served(server.client, "0.0.0.0", "sesame")
    assert [closed(path, Host="pod")[0] for path in ("/metrics", "/api/status", "/api/live", "/api/events")] == [
        200,
        403,
        403,
        403,
    ]
    assert [guarded("/api/status", Authorization=f"Bearer {token}")[0] for token in ("sésame", "sesame")] == [401, 200]


@pytest.mark.parametrize("pictures", [True, False])
def test_pictures_are_made_only_while_watched_and_allowed(server, models, own, pictures):
    rig, producer = own(Rig(server.url, models)), Producer(server.url, "door")
    rig.add_worker()
    producer.frame(jpeg())
    rig.settled("door", 1)
    assert not server.client.exists(producer.key("picture"))
    get = served(server.client, "127.0.0.1", pictures=pictures)
    for count in range(2, 20):
        view = json.loads(get("/api/live?camera=door")[1])["door"]
        producer.frame(jpeg())
        rig.settled("door", count)
    assert (bool(view["picture"]), len(view["result"]["faces"])) == (pictures, 1)
