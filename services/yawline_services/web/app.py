"""Routes. Everything is read-only; pictures and results need the token unless the server listens on loopback."""

import hmac
import ipaddress
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from yawline.errors import InputError
from yawline_services.config import camera_name
from yawline_services.monitoring.monitor import Monitor
from yawline_services.outputs import to_json
from yawline_services.streams.connection import REDIS_ERRORS, Client
from yawline_services.web import live

type Handler = Callable[[Request], Response]

MAX_WATCHED = 48

_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def create_app(client: Client, monitor: Monitor, host: str, token: str | None, pictures: bool) -> Starlette:
    on_loopback = _is_loopback(host)

    def route(path: str, handler: Handler) -> Route:
        def checked(request: Request) -> Response:
            foreign = on_loopback and _is_foreign(request)
            response = PlainTextResponse("foreign Host or Origin\n", 403) if foreign else handler(request)
            response.headers.update(_HEADERS)
            return response

        return Route(path, checked)

    def api(path: str, answer: Callable[[list[str], Request], Any]) -> Route:
        def handler(request: Request) -> Response:
            if token is None and not on_loopback:
                return PlainTextResponse(
                    "Set YAWLINE_TOKEN for the service to see pictures and results beyond loopback.\n", 403
                )
            if token and not hmac.compare_digest(
                request.headers.get("authorization", "").encode("latin-1"), f"Bearer {token}".encode()
            ):
                return PlainTextResponse("a token is needed\n", 401, {"WWW-Authenticate": "Bearer"})
            try:
                cameras = [camera_name(name) for name in request.query_params.getlist("camera")[:MAX_WATCHED]]
                return Response(to_json(answer(cameras, request)), media_type="application/json")
            except InputError as error:
                return PlainTextResponse(f"{error}\n", 400)
            except REDIS_ERRORS:
                return PlainTextResponse("Redis does not answer\n", 503)

        return route(f"/api/{path}", handler)

    def known(cameras: list[str]) -> list[str]:
        names = {camera.name for camera in monitor.status.cameras}
        return [name for name in cameras if name in names]

    def probe(problem: str | None) -> Response:
        return PlainTextResponse(f"{problem or 'ok'}\n", 503 if problem else 200)

    return Starlette(
        routes=[
            route(
                "/metrics", lambda _: Response(monitor.metrics(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
            ),
            route("/healthz", lambda _: probe(None if monitor.is_healthy() else "the supervisor is stuck")),
            route("/readyz", lambda _: probe(monitor.why_not_ready())),
            route("/access", lambda _: PlainTextResponse("token" if token else "open" if on_loopback else "closed")),
            api("status", lambda *_: monitor.status.to_message() | {"outage": monitor.outage}),
            api(
                "live",
                lambda cameras, request: live.views(
                    client, known(cameras), request.query_params.getlist("seen"), pictures
                ),
            ),
            api("events", lambda cameras, _: live.events(client, known(cameras))),
            *(route("/" if file.name == "index.html" else f"/{file.name}", _file(file)) for file in _STATIC.iterdir()),
        ]
    )


def serve(app: Starlette, host: str, port: int) -> None:
    uvicorn.Server(
        uvicorn.Config(app, host, port, log_level="error", server_header=False, lifespan="off", limit_concurrency=200)
    ).run()


def _file(path: Path) -> Handler:
    return lambda _: FileResponse(path)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_foreign(request: Request) -> bool:
    """Whether a web page from elsewhere made the request, directly or by pointing its own name at loopback."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return not _is_loopback(name) or origin not in (None, f"http://{host}", f"https://{host}")
