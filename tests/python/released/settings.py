"""The configuration's keys. A release keeps sample files, which every later program must accept."""

import json
import re
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

NO_KEY = "qqqq"


def refusal(program: Path, sample: Path) -> str:
    """What `equitri config check` holds against a file, or nothing."""
    result = subprocess.run([program, "config", "check", sample], capture_output=True, text=True, check=False)
    return "" if result.returncode == 0 else result.stderr or f"exit code {result.returncode}"


def keys_without_sample(program: Path, samples: list[Path]) -> list[str]:
    """The keys that the program knows and no sample sets, with `*` for a name that the user chooses."""
    known, used = set(), set()
    for sample in samples:
        document = tomllib.loads(sample.read_text())
        for path, table, keys in tables(program, document, document, ""):
            known |= {path + key for key in keys}
            used |= {path + key for key in table}
    return sorted(known - used)


def tables(program: Path, document: Any, table: Any, path: str) -> Iterator[tuple[str, Any, list[str]]]:
    """Each table of a file, with the keys that the program offers when it finds an unknown one there."""
    table[NO_KEY] = 0
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        file.write("\n".join(f"{json.dumps(key)} = {inline(value)}" for key, value in document.items()))
        file.flush()
        offered = refusal(program, Path(file.name)).partition("is an unknown key")[2]
    del table[NO_KEY]
    keys = re.findall(r"`(\w+)`", offered)
    yield path, table, keys
    for key, value in list(table.items()):
        if isinstance(value, dict):
            yield from tables(program, document, value, f"{path}{key if keys else '*'}.")


def inline(value: Any) -> str:
    """A value as TOML spells it on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {inline(member)}" for key, member in value.items()) + "}"
    return "[" + ", ".join(map(inline, value)) + "]" if isinstance(value, list) else json.dumps(value)
