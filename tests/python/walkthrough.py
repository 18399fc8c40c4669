"""Runs a page of the manual as a reader would: each `sh` block in turn, in one shell.

A `text` block right after one is what it must print. There, `…` stands for anything and all white space is alike.
A comment on the line before a block can say `<!-- test: skip -->`, or `<!-- test: repeat -->` for a block that only
reads, and that a reader would try again if it came too soon. Ports from 8080 to 8089 are replaced by free ones,
in the page and in each TOML file under the starting directory.
"""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

# Only a page that is wrong waits this long.
PATIENCE_SECONDS = 45
STEP = re.compile(
    r"^(?:<!-- test: (\w+) -->\n)?```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL
)
PORT = re.compile(r"\b808\d\b")


@dataclass
class Step:
    mark: str
    commands: str
    expected: str

    def fits(self, output: str) -> bool:
        pattern = ".*".join(re.escape(part) for part in " ".join(self.expected.split()).split("…"))
        return not self.expected or re.fullmatch(pattern, " ".join(output.split())) is not None


class StepFailed(Exception):
    pass


def follow(page: str, directory: Path, path: str, patience: float = PATIENCE_SECONDS) -> int:
    """Starts in `directory`, with `path` as the PATH. Returns the number of blocks that it ran."""
    steps = [Step(*found) for found in STEP.findall(move_to_free_ports(page, directory)) if found[0] != "skip"]
    with Shell(directory, path, patience) as shell:
        for step in steps:
            deadline = time.monotonic() + (patience if step.mark == "repeat" else 0)
            while True:
                succeeded, output = shell.run(step.commands)
                if succeeded and step.fits(output):
                    break
                if time.monotonic() > deadline:
                    raise StepFailed(f"{step.commands}\nshould succeed and print\n{step.expected}\nbut gave\n{output}")
                time.sleep(0.1)
    return len(steps)


def move_to_free_ports(page: str, directory: Path) -> str:
    with ExitStack() as held:
        free = {port: held.enter_context(socket.create_server(("127.0.0.1", 0))) for port in set(PORT.findall(page))}
        numbers = {port: str(server.getsockname()[1]) for port, server in free.items()}

    def move(text: str) -> str:
        return PORT.sub(lambda port: numbers.get(port[0], port[0]), text)

    for settings in directory.rglob("*.toml"):
        settings.write_text(move(settings.read_text()))
    return move(page)


class Shell:
    """A bash that keeps its variables and jobs from block to block. Its end stops all that it started."""

    def __init__(self, directory: Path, path: str, patience: float) -> None:
        self.patience = patience
        self.script, self.output, self.code = (directory / name for name in [".script", ".output", ".code"])
        environment = {name: value for name, value in os.environ.items() if not name.startswith("EQUITRI_")}
        self.bash = subprocess.Popen(
            ["bash", "-o", "pipefail"],
            stdin=subprocess.PIPE,
            cwd=directory,
            env=environment | {"PATH": path, "TMPDIR": str(directory)},
            text=True,
            start_new_session=True,
        )

    def __enter__(self) -> "Shell":
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self.bash.pid, signal.SIGKILL)
        self.bash.communicate()

    def run(self, commands: str) -> tuple[bool, str]:
        """Whether every command succeeded, and what they printed."""
        self.code.write_text("")
        self.script.write_text(f"failed=0; trap 'failed=$?' ERR\n{commands}\necho $failed > '{self.code}'\n")
        print(f"source '{self.script}' < /dev/null > '{self.output}' 2>&1", file=self.bash.stdin, flush=True)
        deadline = time.monotonic() + self.patience
        while not (code := self.code.read_text()):
            if time.monotonic() > deadline:
                raise StepFailed(f"{commands}\ndid not finish, and gave\n{self.output.read_text()}")
            time.sleep(0.02)
        return code == "0\n", self.output.read_text()
