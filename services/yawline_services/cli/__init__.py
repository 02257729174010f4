"""The `yawline` command. Each command imports what it needs when it runs, so that small ones start at once."""

import os
import sys

import typer

from yawline.errors import YawlineError
from yawline_services.cli import cameras, offline, online, research
from yawline_services.redaction import redact

app = typer.Typer(
    help="Tells which way every head in every camera is turned.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    online.run,
    online.demo,
    offline.analyze,
    offline.normalize,
    online.feed,
    online.tail,
    online.status,
    offline.calibrate,
    research.train,
    research.evaluate,
):
    app.command()(command)
app.add_typer(cameras.camera, name="camera")
app.add_typer(cameras.config, name="config")


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if sys.argv[1:2] not in (["train"], ["evaluate"]):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin while NumPy loads.
    sys.exit(_run())


def _run() -> int:
    from yawline_services.process import log_to_stderr

    log_to_stderr()
    try:
        return int(app(prog_name="yawline", standalone_mode=False) or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt, typer.Abort:
        return 130
    except YawlineError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(
            f"{redact(str(error.filename))}: {error.strerror}" if error.filename else error.strerror or str(error)
        )
    except Exception as error:
        if type(error).__module__.startswith("redis."):
            from yawline_services.streams.connection import cause

            return _fail(f"Redis: {cause(error)}")
        if not hasattr(error, "format_message"):
            raise
        # A usage error may repeat an argument, password and all.
        print("\n".join(map(redact, error.format_message().splitlines())), file=sys.stderr)
        return 2


def _fail(problem: str) -> int:
    print(f"yawline: {problem}", file=sys.stderr)
    return 1
