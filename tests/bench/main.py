"""Measures the release programs beside the baselines. Start it with tests/bench/run."""

import argparse
import asyncio
import os
import platform
import re
import subprocess
import time
from pathlib import Path

from rows import capacity, cost, files, growth, limits, memory, merge, month, neighbour, start

PARTS = {
    "start": start.measure,
    "memory": memory.measure,
    "cost": cost.measure,
    "month": month.measure,
    "files": files.measure,
    "capacity": capacity.measure,
    "growth": growth.measure,
    "merge": merge.measure,
    "neighbour": neighbour.measure,
    "limits": limits.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description="Prints each result as a Markdown table.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--quick", action="store_true", help="few rounds and small tables, to try a change")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}: the parts are {', '.join(PARTS)}")
    print(machine())
    for part in arguments.parts or PARTS:
        began, load = time.monotonic(), os.getloadavg()[0]
        asyncio.run(PARTS[part](arguments.quick))
        print(f"\n({part}: {time.monotonic() - began:.0f} s; load {load:.1f} before, {os.getloadavg()[0]:.1f} after)")


def machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    rust, node = (subprocess.check_output([tool, "--version"], text=True).strip() for tool in ["rustc", "node"])
    processor = f"{os.cpu_count()} cores of {models[0] if models else platform.machine()}"
    return f"{processor}, Linux {platform.release()}; {rust}, Node {node}, Python {platform.python_version()}"


if __name__ == "__main__":
    main()
