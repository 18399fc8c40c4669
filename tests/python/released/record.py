"""Reads the public surface from the program and the repository's files, and records it for a release."""

import json
import re
import subprocess
from collections.abc import Iterator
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
        "defaults": sorted(set(defaults(json.loads(output(program, "config", "schema")), ""))),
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


def output(program: Path, *arguments: str) -> str:
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=True).stdout


def help_pages(program: Path, *command: str) -> dict[str, list[str]]:
    """The lines of `-h`, for this command and each one below it."""
    page = output(program, *command, "-h")
    pages = {" ".join(["equitri", *command]): page.splitlines()}
    listed = page.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\S+)", listed, re.MULTILINE):
        if name != "help":
            pages |= help_pages(program, *command, name)
    return pages


def defaults(schema: Any, path: str) -> Iterator[str]:
    """Each default in the configuration's schema, as `links.*.timeout = 10s`."""
    if "default" in schema:
        value = schema["default"]
        yield f"{path[1:]} = {value if isinstance(value, str) else json.dumps(value)}"
    members = schema.get("properties", {}) | {"*": schema.get("additionalProperties") or {}}
    for key, member in members.items():
        if member:
            yield from defaults(member, f"{path}.{key}")
    for form in [*schema.get("anyOf", []), *filter(None, [schema.get("items")])]:
        yield from defaults(form, path)


def drawn_metrics(monitoring: str) -> list[str]:
    """Each metric with its dimensions, as the dashboards name them.

    tests/system/aws/template.rs holds that every metric is drawn, and that all that is drawn is emitted.
    """
    searched = re.findall(r'\{Equitri,([\w,]+)\} MetricName=\\"(\w+)', monitoring)
    listed = re.findall(r'\["Equitri", "(\w+)", "(\w+)"', monitoring)
    return sorted({f"{name} by {by}" for by, name in searched} | {f"{name} by {by}" for name, by in listed})
