"""`equitri dev` as a program, and the backend's calls to it."""

import json
import re
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

# Only a test that is failing waits this long.
PATIENCE_SECONDS = 45
ORG = "FIBRECO"

T = TypeVar("T")


def until(what: str, probe: Callable[[], T]) -> T:
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := probe()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)
    return value


def task_path(task_id: str, link: str = "network") -> str:
    return f"/v1/tasks/{link}/{ORG}/{quote(task_id, safe='')}"


class Dev:
    def __init__(self, program: str, directory: Path, outside_url: str) -> None:
        self.config = directory / "equitri.toml"
        settings = Path(__file__).with_name("equitri.toml").read_text()
        self.config.write_text(settings.replace("OUTSIDE", outside_url))
        self.command = [program, "dev", "--config", str(self.config), "--data", str(directory / "data")]
        self.log = directory / "dev.log"
        self.url = "http://127.0.0.1:0"

    def start(self) -> None:
        """A second start has the first one's address and data."""
        with self.log.open("w") as log:
            address = self.url.removeprefix("http://")
            self.process = subprocess.Popen([*self.command, "--listen", address], stdout=log, stderr=log)
        self.url = until("equitri dev to listen", self._announced_url)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart_with(self, old: str, new: str) -> None:
        """With a text of the configuration replaced."""
        self.stop()
        self.config.write_text(self.config.read_text().replace(old, new))
        self.start()

    def call(self, method: str, path: str, body: Any = None, key: str = "operator", **headers: str) -> Any:
        """A body that is text is sent as it is."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers |= {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        data = None if body is None else (body if isinstance(body, str) else json.dumps(body)).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as answer:
            return json.loads(answer.read() or "null")

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def create(self, task_id: str, document: Any, link: str = "network") -> None:
        self.call("PUT", task_path(task_id, link), document, key="erp", If_None_Match="*")

    def write(self, task_id: str, patch: Any, **headers: str) -> str:
        """Returns the operation's id."""
        return self.call("PATCH", task_path(task_id), patch, key="erp", If_Match="*", **headers)["id"]

    def status(self, task_id: str, link: str = "network") -> Any:
        return self.get(task_path(task_id, link) + "/status")

    def wait_for_attention(self, task_id: str, *codes: str) -> None:
        until(f"{codes} on {task_id}", lambda: tuple(it["code"] for it in self.status(task_id)["attention"]) == codes)

    def wait_for_operation(self, operation: str, state: str) -> None:
        until(f"the write to be {state}", lambda: self.get(f"/v1/operations/{operation}")["state"] == state)

    def wait_for_delivery(self, task_id: str, target: str, state: str) -> Any:
        path = f"/v1/deliveries?taskId={quote(task_id, safe='')}&target={target}&state={state}"
        return until(f"a delivery to {target} to be {state}", lambda: self.get(path)["items"])[0]

    def _announced_url(self) -> str:
        assert self.process.poll() is None, self.log.read_text()
        found = re.search(r"listening on (\S+)\n", self.log.read_text())
        return found[1] if found else ""
