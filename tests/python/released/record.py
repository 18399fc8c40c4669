"""Reads the public surface from the program and the repository's files, and records it for a release."""

import itertools
import json
import re
import subprocess
from pathlib import Path
from typing import Any

from cfnlint.decode import cfn_yaml

# One member for each file of a record: `openapi`, `events`, `help`, `defaults`, `metrics` and `template`.
Surface = dict[str, Any]


def current(root: Path, program: Path) -> Surface:
    template = cfn_yaml.load(root / "infra/template.yaml")
    surface = {
        "openapi": json.loads((root / "docs/openapi.json").read_text()),
        "events": {path.stem: json.loads(path.read_text()) for path in sorted(root.glob("events/schemas/*.json"))},
        "help": help_pages(program),
        "defaults": documented_defaults(root / "docs"),
        "metrics": drawn_metrics((root / "infra/monitoring.yaml").read_text()),
        "template": {section: template[section] for section in ["Parameters", "Outputs"]},
    }
    # The template's nodes are subclasses that remember their line.
    return dict(json.loads(json.dumps(surface)))


def save(surface: Surface, directory: Path) -> None:
    for name, part in surface.items():
        with (directory / f"{name}.json").open("x") as file:
            file.write(json.dumps(part, indent=1, ensure_ascii=False) + "\n")


def load(directory: Path) -> Surface:
    return {path.stem: json.loads(path.read_text()) for path in directory.glob("*.json")}


def help_pages(program: Path, *command: str) -> dict[str, list[str]]:
    """The lines of `-h`, for this command and each one below it."""
    page = subprocess.run([program, *command, "-h"], capture_output=True, text=True, check=True).stdout
    pages = {" ".join(["equitri", *command]): page.splitlines()}
    listed = page.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\S+)", listed, re.MULTILINE):
        if name != "help":
            pages |= help_pages(program, *command, name)
    return pages


def documented_defaults(docs: Path) -> list[str]:
    """Each literal default in the manual's tables of settings, as `key = value`. The program does not print them."""
    defaults = set()
    for page in docs.glob("*.md"):
        for header, rows in re.findall(r"^(\|.*)\n\|[-|]+\n((?:\|.*\n)+)", page.read_text(), re.MULTILINE):
            # The keys stand in the column before their defaults.
            columns = [index for index, title in enumerate(header.split("|")) if title.strip() == "Default"]
            for row, column in itertools.product(rows.splitlines(), columns):
                keys, values = (re.findall(r'`"?([^`]+?)"?`', cell) for cell in row.split("|")[column - 1 : column + 1])
                if len(keys) == len(values) and row.split("|")[column].startswith(" `"):
                    defaults |= {f"{key} = {value}" for key, value in zip(keys, values, strict=True)}
    return sorted(defaults)


def drawn_metrics(monitoring: str) -> list[str]:
    """Each metric with its dimensions, as the dashboards name them.

    tests/system/aws/template.rs holds that every metric is drawn, and that all that is drawn is emitted.
    """
    searched = re.findall(r'\{Equitri,([\w,]+)\} MetricName=\\"(\w+)', monitoring)
    listed = re.findall(r'\["Equitri", "(\w+)", "(\w+)"', monitoring)
    return sorted({f"{name} by {by}" for by, name in searched} | {f"{name} by {by}" for name, by in listed})
