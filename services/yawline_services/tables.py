"""Tables for the terminal."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells stay text: nothing in them is read as markup."""
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(
            *(Text("-" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)) for cell in row)
        )
    Console(width=None if sys.stdout.isatty() else 250).print(Text(title, "bold"), table, "", sep="\n")
