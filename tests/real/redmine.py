"""Debian's Redmine, with a database of its own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from programs import HERE, ROOT, call, free_port, send, start

INSTALLED = Path("/usr/share/redmine")
EMPTY_DATABASE = "/var/lib/dbconfig-common/sqlite3/redmine/instances/default/redmine_default"
STATUSES = {"NEW": 1, "PLANNED": 2, "DELIVERED": 5, "CANCELLED": 6}


class Redmine:
    """Its methods are a planner's."""

    path, title, has_private_comments = "", "subject", True

    def __init__(self, directory):
        self.port = free_port()
        self.settings = (ROOT / "examples/redmine/equitri.toml").read_text().partition("# All below")[0]
        for name in ["config", "files", "log", "tmp"]:
            (directory / name).mkdir()
        shutil.copy(EMPTY_DATABASE, directory / "database")
        database = {"production": {"adapter": "sqlite3", "database": str(directory / "database"), "timeout": 20000}}
        (directory / "config/database.yml").write_text(json.dumps(database))
        (directory / "config/secret_key.txt").write_text(os.urandom(32).hex())
        files = {"production": {"attachments_storage_path": str(directory / "files")}}
        (directory / "config/configuration.yml").write_text(json.dumps(files))
        settings = {
            "PATH": os.environ["PATH"],
            "RAILS_ENV": "production",
            # Debian looks for an instance under its own directory.
            "REDMINE_INSTANCE": "../" * 4 + str(directory),
            "RUBYLIB": str(next(Path("/usr/share/rubygems-integration/all/gems").glob("webrick-*/lib"))),
        }
        setup = ["bin/rails", "runner", HERE / "redmine_setup.rb"]
        keys = subprocess.run(setup, cwd=INSTALLED, env=settings, check=True, stdout=subprocess.PIPE, text=True).stdout
        self.connectors_key, planners_key = keys.split()[-2:]
        self.url, self.headers = f"http://127.0.0.1:{self.port}", {"X-Redmine-API-Key": planners_key}
        command = ["rackup", "-E", "production", "-s", "webrick", "-o", "127.0.0.1", "-p", str(self.port)]
        self.process = start(command, self.port, directory / "output", cwd=INSTALLED, env=settings)

    def call(self, method, path, **issue):
        return call(method, f"{self.url}{path}", self.headers, {"issue": issue} if issue else None)

    def issue(self, number):
        return self.call("GET", f"/issues/{number}.json?include=journals,attachments")["issue"]

    def save(self, number, **fields):
        self.call("PUT", f"/issues/{number}.json", **fields)

    def titles(self):
        return [issue["subject"] for issue in self.call("GET", "/issues.json?status_id=*&limit=100")["issues"]]

    def create(self, title, **fields):
        return self.call("POST", "/issues.json", project_id="fibre", subject=title, **fields)["issue"]["id"]

    def record(self, number):
        issue = self.issue(number)
        status = next(word for word, known in STATUSES.items() if known == issue["status"]["id"])
        return {"title": issue["subject"], "text": issue["description"], "day": issue["due_date"], "status": status}

    def edit(self, number, day=None, status=None):
        self.save(number, **({"due_date": day} if day else {}), **({"status_id": STATUSES[status]} if status else {}))

    def comments(self, number):
        return [journal["notes"] for journal in self.issue(number)["journals"] if journal["notes"]]

    def comment(self, number, text, private=False):
        self.save(number, notes=text, private_notes=private)

    def files(self, number):
        files = self.issue(number)["attachments"]
        return sorted(
            (it["filename"], send("GET", f"{self.url}/attachments/download/{it['id']}", self.headers)) for it in files
        )

    def attach(self, number, name, content):
        headers = self.headers | {"Content-Type": "application/octet-stream"}
        token = json.loads(send("POST", f"{self.url}/uploads.json", headers, content))["upload"]["token"]
        self.save(number, uploads=[{"token": token, "filename": name}])
