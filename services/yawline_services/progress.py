"""Progress bars, on standard error, and only if that is a terminal."""

import sys
from collections.abc import Iterable, Iterator, Sized
from typing import Any, Self


class Bars:
    """Bars by name. With `beside_output`, there are none if the output goes to the terminal too."""

    def __init__(self, beside_output: bool = False) -> None:
        self._visible = sys.stderr.isatty() and not (beside_output and sys.stdout.isatty())
        self._display: Any = None
        self._tasks: dict[str, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._display:
            self._display.stop()

    def show(self, name: str, done: int, total: int | None) -> None:
        if not self._visible:
            return
        if name not in self._tasks:
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import MofNCompleteColumn, Progress

            if not self._display:
                columns = *Progress.get_default_columns(), MofNCompleteColumn()
                self._display = Progress(*columns, console=Console(stderr=True), redirect_stdout=False, transient=True)
                self._display.start()
            self._tasks[name] = self._display.add_task(escape(name), total=total)
        self._display.update(self._tasks[name], completed=done, total=total)


def progress[T](
    items: Iterable[T], name: str, total: int | None = None, done: int = 0, beside_output: bool = False
) -> Iterator[T]:
    """Yield `items` under a bar."""
    total = total or (len(items) if isinstance(items, Sized) else None)
    with Bars(beside_output) as bars:
        for count, item in enumerate(items, done):
            bars.show(name, count, total)
            yield item
