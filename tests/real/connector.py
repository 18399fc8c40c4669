"""`equitri serve` with a program's profile, and with the two links of examples/redmine."""

import contextlib
import os
import re
import subprocess
import urllib.error
from pathlib import Path

from programs import ROOT, call, send, start
from waiting import until

WAITS = """
settle = "5s"
retry = { mode = "constant", interval = "10s" }
records.changed.every = "1s"
"""
NEW_TASKS = """
[backends.erp.new_tasks]
link = "contractor"
org_id = "ORG"
when = "record.{title} is startingwith 'Fault'"
"""


class Connector:
    def __init__(self, directory, port, program, line):
        self.directory, self.port = directory, port
        links = (ROOT / "examples/redmine/equitri.toml").read_text().partition("# All below")[2].partition("\n")[2]
        # Not every program has a status for a hold, and each can close a record.
        links = links.replace("8083", str(port)).replace('ON_HOLD = ["/holdReason"]', 'DELIVERED = ["/result"]')
        own = f'url = "http://127.0.0.1:{line.server_port}{program.path}"\nlinks = ["contractor"]{WAITS}'
        backend = re.sub(r"^url = .*\n", own, re.sub(r"^links = .*\n", "", program.settings, flags=re.M), flags=re.M)
        (directory / "equitri.toml").write_text(backend + NEW_TASKS.format(title=program.title) + links)
        self.environment = os.environ | {
            "ERP_KEY": program.connectors_key,
            "EQUITRI_API_KEY": "a-key-for-this-test",
            "EQUITRI_URL": f"http://127.0.0.1:{port}",
        }
        self.headers = {"Authorization": f"Bearer {self.environment['EQUITRI_API_KEY']}"}
        self.program = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "debug/equitri"

    def start(self):
        command = [self.program, "serve", "--config", "equitri.toml", "--data", "data"]
        command += ["--listen", f"127.0.0.1:{self.port}"]
        self.process = start(command, self.port, self.directory / "log", cwd=self.directory, env=self.environment)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def run(self, *words):
        options = {"cwd": self.directory, "env": self.environment, "capture_output": True, "text": True}
        return subprocess.run([self.program, *words], **options)

    def url(self, path):
        return f"{self.environment['EQUITRI_URL']}/v1/{path}"

    def call(self, method, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return call(method, self.url(path), self.headers | headers, body)

    def find(self, path):
        with contextlib.suppress(urllib.error.HTTPError):
            return self.call("GET", path)

    def peer_creates(self, task_id, **fields):
        task = {"status": "NEW", "address": f"Glasvezelstraat 12, {task_id}"} | fields
        self.call("PUT", f"tasks/hub/ORG/{task_id}", task, If_None_Match="*")

    def peer_sets(self, task_id, **fields):
        self.call("PATCH", f"tasks/hub/ORG/{task_id}", fields, If_Match="*")

    def peer_says(self, task_id, text):
        self.peer_sets(task_id, comments=[{"id": text, "text": text}])

    def peer_attaches(self, task_id, name, content):
        send("PUT", self.url(f"tasks/hub/ORG/{task_id}/attachments/{name}"), self.headers, content)

    def peers_copy(self, task_id):
        return self.find(f"tasks/hub/ORG/{task_id}") or {}

    def peers_comments(self, task_id):
        return [comment["text"] for comment in self.peers_copy(task_id).get("comments", [])]

    def peers_files(self, task_id):
        path = f"tasks/hub/ORG/{task_id}/attachments"
        stored = [file for file in self.call("GET", path)["items"] if file["state"] == "stored"]
        return sorted((file["name"], send("GET", self.url(f"{path}/{file['id']}"), self.headers)) for file in stored)

    def attention(self, task_id):
        return self.call("GET", f"tasks/contractor/ORG/{task_id}/status")["attention"]

    def wait_for_record(self, task_id, state="in_step"):
        """Gives its reference."""

        def record():
            found = self.find(f"tasks/contractor/ORG/{task_id}/records")
            return found and found["items"][0]["state"] == state and found["items"][0]

        return int(until(f"the record of {task_id} to be {state}", record)["reference"])
