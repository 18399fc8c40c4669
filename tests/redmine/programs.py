"""Debian's Redmine with a database of its own, a line to it that a test can break, and the connector."""

import contextlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from waiting import until

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
INSTALLED = Path("/usr/share/redmine")
EMPTY_DATABASE = "/var/lib/dbconfig-common/sqlite3/redmine/instances/default/redmine_default"


def call(method, url, headers, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, headers | {"Content-Type": "application/json"}, method=method)
    with urllib.request.urlopen(request, timeout=60) as answer:
        return json.loads(answer.read() or "null")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def start(command, port, log, **options):
    with log.open("a") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)

    def listens():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    until(f"{command[0]} to listen", listens)
    return process


class Redmine:
    """Its methods are a planner's."""

    def __init__(self, directory):
        self.port = free_port()
        for name in ["config", "files", "log", "tmp"]:
            (directory / name).mkdir()
        shutil.copy(EMPTY_DATABASE, directory / "database")
        database = {"production": {"adapter": "sqlite3", "database": str(directory / "database"), "timeout": 20000}}
        (directory / "config/database.yml").write_text(json.dumps(database))
        (directory / "config/secret_key.txt").write_text(os.urandom(32).hex())
        settings = {
            "PATH": os.environ["PATH"],
            "RAILS_ENV": "production",
            # Debian looks for an instance under its own directory.
            "REDMINE_INSTANCE": "../" * 4 + str(directory),
            "RUBYLIB": str(next(Path("/usr/share/rubygems-integration/all/gems").glob("webrick-*/lib"))),
        }
        setup = ["bin/rails", "runner", HERE / "setup.rb"]
        keys = subprocess.run(setup, cwd=INSTALLED, env=settings, check=True, stdout=subprocess.PIPE, text=True).stdout
        self.connectors_key, self.planners_key = keys.split()[-2:]
        command = ["rackup", "-E", "production", "-s", "webrick", "-o", "127.0.0.1", "-p", str(self.port)]
        self.process = start(command, self.port, directory / "output", cwd=INSTALLED, env=settings)

    def call(self, method, path, issue=None):
        headers = {"X-Redmine-API-Key": self.planners_key}
        return call(method, f"http://127.0.0.1:{self.port}{path}", headers, issue and {"issue": issue})

    def tickets(self, task_id):
        return self.call("GET", f"/issues.json?status_id=*&cf_1=ORG-{task_id}")["issues"]

    def ticket(self, task_id):
        return until(f"a ticket for {task_id}", lambda: self.tickets(task_id))[0]

    def edit(self, task_id, **fields):
        self.call("PUT", f"/issues/{self.ticket(task_id)['id']}.json", fields)


class Line(ThreadingHTTPServer):
    """Passes the connector's requests on to Redmine."""

    def __init__(self, redmine):
        super().__init__(("127.0.0.1", 0), Relay)
        self.redmine = redmine
        self.is_down = False
        self.refused = []
        # By method: what happens in place of its next answer, which is then lost.
        self.instead_of_answer = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.is_down:
            self.server.refused.append(self.path)
            return self.send_error(502)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.redmine.port)) as redmine:
            redmine.request(self.command, self.path, body, dict(self.headers))
            answer = redmine.getresponse()
            content = answer.read()
        if instead := self.server.instead_of_answer.pop(self.command, None):
            return instead()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(content)

    def log_message(self, *_):
        pass

    do_GET = do_POST = do_PUT = relay


class Connector:
    """`equitri serve` with examples/redmine. Only its ports and its waits are changed."""

    def __init__(self, directory, line):
        self.directory, self.port = directory, free_port()
        settings = (ROOT / "examples/redmine/equitri.toml").read_text()
        waits = 'settle = "5s"\nretry = { mode = "constant", interval = "10s" }\nfixed ='
        for old, new in [("8083", self.port), ("8084", line.server_port), ('"10s"', '"1s"'), ("fixed =", waits)]:
            settings = settings.replace(old, str(new))
        (directory / "equitri.toml").write_text(settings)
        self.environment = os.environ | {
            "REDMINE_KEY": line.redmine.connectors_key,
            "EQUITRI_API_KEY": "a-key-for-this-test",
            "EQUITRI_URL": f"http://127.0.0.1:{self.port}",
        }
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

    def call(self, method, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers["Authorization"] = f"Bearer {self.environment['EQUITRI_API_KEY']}"
        return call(method, f"{self.environment['EQUITRI_URL']}/v1/{path}", headers, body)

    def peer_creates(self, task_id, **fields):
        task = {"status": "NEW", "address": "Glasvezelstraat 12"} | fields
        self.call("PUT", f"tasks/hub/ORG/{task_id}", task, If_None_Match="*")

    def peer_sets(self, task_id, **fields):
        self.call("PATCH", f"tasks/hub/ORG/{task_id}", fields, If_Match="*")

    def peers_copy(self, task_id):
        return self.call("GET", f"tasks/hub/ORG/{task_id}")

    def attention(self, task_id):
        return self.call("GET", f"tasks/contractor/ORG/{task_id}/status")["attention"]

    def wait_until_in_step(self, task_id):
        def is_in_step():
            with contextlib.suppress(urllib.error.HTTPError):
                return self.call("GET", f"tasks/contractor/ORG/{task_id}/records")["items"][0]["state"] == "in_step"

        until(f"{task_id} to be in step", is_in_step)
