"""Usage: python -m benchmarks [PART...]"""

import sys

from benchmarks import commands, faults, load, models, video
from yawline_services.process import use_one_thread
from yawline_services.tables import print_table

PARTS = {
    "models": models.tables,
    "video": video.tables,
    "commands": commands.tables,
    "load": load.tables,
    "faults": faults.tables,
}
LONG_PARTS = {"memory": commands.memory_tables, "soak": faults.soak_tables}

if unknown := set(sys.argv[1:]) - {*PARTS, *LONG_PARTS}:
    sys.exit(f"there is no part {', '.join(unknown)}; choose from {', '.join([*PARTS, *LONG_PARTS])}")
use_one_thread()
for name in sys.argv[1:] or PARTS:
    for table in (PARTS | LONG_PARTS)[name]():
        print_table(*table)
