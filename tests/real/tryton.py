"""PyPI's Tryton with its project module, and a database of its own."""

import base64
import os
import secrets
import subprocess

from programs import call, free_port, start, starter

# Only trytond-cron and trytond-worker call out by themselves, and neither is started. Mail goes to a closed port.
SETTINGS = """\
[web]
listen = 127.0.0.1:{port}
root =
[database]
uri = sqlite://
path = {directory}
[bus]
allow_subscribe = False
[email]
uri = smtp://127.0.0.1:0
"""
STATUSES = ["NEW", "DELIVERED", "PLANNED", "ON_HOLD", "CANCELLED"]


class Tryton:
    """Its methods are a planner's."""

    path, title, has_private_comments = "/erp", "name", True

    def __init__(self, directory):
        self.port, self.connectors_key = free_port(), secrets.token_hex(16)
        # Only the reread finds a message or a file.
        self.settings = starter("tryton").replace("variables =", 'records.reread = "3s"\nvariables =')
        (directory / "password").write_text(self.connectors_key)
        (directory / "trytond.conf").write_text(SETTINGS.format(directory=directory, port=self.port))
        (directory / "erp.sqlite").touch()
        environment = {"PATH": os.environ["PATH"], "TZ": "UTC", "TRYTONPASSFILE": str(directory / "password")}
        options = ["-c", directory / "trytond.conf", "-d", "erp"]
        setup = ["trytond-admin", *options, "-u", "project", "--activate-dependencies", "--email", "admin@example.com"]
        subprocess.run(setup, env=environment, stdin=subprocess.DEVNULL, check=True)
        self.process = start(["trytond", *options], self.port, directory / "output", env=environment)

        currency = self.set_up("currency.currency", name="Euro", code="EUR", symbol="€")
        company = self.set_up("company.company", party=self.set_up("party.party", name="Contractor"), currency=currency)
        groups = self.call("res.group.search", [["name", "=", "Project Administration"]], user="admin")
        rights = {"company": company, "companies": [["add", [company]]], "groups": [["add", groups]]}
        for name in ["connector", "planner"]:
            self.set_up("res.user", name=name, login=name, password=self.connectors_key, **rights)
        for name in STATUSES[2:]:
            self.set_up("project.work.status", name=name, types=["task"])

    def call(self, method, *parameters, user="planner"):
        headers = {"Authorization": "Basic " + base64.b64encode(f"{user}:{self.connectors_key}".encode()).decode()}
        body = {"method": f"model.{method}", "params": [*parameters, {}]}
        return call("POST", f"http://127.0.0.1:{self.port}/erp/rpc/", headers, body)

    def set_up(self, model, **fields):
        return self.call(f"{model}.create", [fields], user="admin")[0]

    def search(self, model, domain, *fields):
        return self.call(f"{model}.search_read", domain, 0, None, [["id", "ASC"]], fields)

    def titles(self):
        return [task["name"] for task in self.search("project.work", [], "name")]

    def create(self, title):
        return self.call("project.work.create", [{"company": 1, "name": title, "timesheet_available": True}])[0]

    def record(self, number):
        [task] = self.search("project.work", [["id", "=", number]], "name", "comment", "status", "timesheet_start_date")
        day = task["timesheet_start_date"] and "{year}-{month:02}-{day:02}".format(**task["timesheet_start_date"])
        return {"title": task["name"], "text": task["comment"], "day": day, "status": STATUSES[task["status"] - 1]}

    def edit(self, number, day=None, status=None):
        fields = {"timesheet_start_date": day} if day else {}
        if status:
            fields |= {"status": STATUSES.index(status) + 1, "progress": 1}
        self.call("project.work.write", [number], fields)

    def comments(self, number):
        messages = self.call("ir.chat.channel.get", f"project.work,{number}")
        return [message["content"] for message in sorted(messages, key=lambda message: message["id"])]

    def comment(self, number, text, private=False):
        self.call("ir.chat.channel.post", f"project.work,{number}", text, "internal" if private else "public")

    def files(self, number):
        files = self.search("ir.attachment", [["resource", "=", f"project.work,{number}"]], "name", "data")
        return sorted((file["name"], base64.b64decode(file["data"]["base64"])) for file in files)

    def attach(self, number, name, content):
        data = {"__class__": "bytes", "base64": base64.b64encode(content).decode()}
        self.call("ir.attachment.create", [{"resource": f"project.work,{number}", "name": name, "data": data}])
