"""conda-forge's Gitea, with a database of its own. It posts webhooks too."""

import os
import pwd
import secrets
import shutil
import subprocess

from programs import call, free_port, send, start, starter

ISSUES = "/repos/planner/orders/issues"
SETTINGS = """\
RUN_MODE = prod
RUN_USER = {user}
WORK_PATH = {directory}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {directory}/database
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[webhook]
ALLOWED_HOST_LIST = loopback
[repository]
DISABLE_MIGRATIONS = true
[openid]
ENABLE_OPENID_SIGNIN = false
"""
TURNED_OFF = ["actions", "cron", "cron.update_checker", "federation", "mailer", "mirror", "oauth2", "packages"]
SOURCE = """
[sources.erp]
verify.hmac = { secret = "plain:signs-the-webhooks", header = "X-Gitea-Signature" }
task = { backend = "erp", reference = "body.issue.number" }
"""


class Gitea:
    """Its methods are a planner's."""

    path, title, has_private_comments = "", "title", False

    def __init__(self, directory, connectors_port):
        self.port, self.settings = free_port(), starter("gitea") + SOURCE
        self.url = f"http://127.0.0.1:{self.port}"
        # Gitea refuses to run as root.
        user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        settings = SETTINGS.format(user=user.pw_name, directory=directory, port=self.port)
        (directory / "app.ini").write_text(settings + "".join(f"[{name}]\nENABLED = false\n" for name in TURNED_OFF))
        self.command = [shutil.which("gitea"), "--config", directory / "app.ini"]
        environment = {"PATH": os.environ["PATH"], "HOME": str(directory), "USER": user.pw_name}
        self.options = {"cwd": directory, "env": environment}
        if os.getuid() == 0:
            self.options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in [directory, directory / "app.ini"]:
                os.chown(path, user.pw_uid, user.pw_gid)

        self.run("migrate")
        self.connectors_key = self.add_user("connector", "write:issue")
        self.headers = {"Authorization": f"token {self.add_user('planner', 'all')}"}
        self.process = start([*self.command, "web"], self.port, directory / "output", **self.options)
        self.call("POST", "/user/repos", name="orders", private=True)
        self.call("PUT", "/repos/planner/orders/collaborators/connector", permission="write")
        hook = {"url": f"http://127.0.0.1:{connectors_port}/v1/sources/erp", "secret": "signs-the-webhooks"}
        hook = {"type": "gitea", "active": True, "config": hook | {"content_type": "json"}}
        self.call("POST", "/repos/planner/orders/hooks", events=["issues", "issue_comment"], **hook)

    def run(self, *words):
        return subprocess.run(
            [*self.command, *words], check=True, stdout=subprocess.PIPE, text=True, **self.options
        ).stdout

    def add_user(self, name, scopes):
        """Gives the user's token."""
        account = ["--username", name, "--password", secrets.token_hex(16), "--email", f"{name}@example.com"]
        self.run("admin", "user", "create", *account, "--must-change-password=false")
        return self.run(
            "admin", "user", "generate-access-token", "--username", name, "--scopes", scopes, "--raw"
        ).split()[-1]

    def call(self, method, path, **body):
        return call(method, f"{self.url}/api/v1{path}", self.headers, body or None)

    def titles(self):
        return [issue["title"] for issue in self.call("GET", f"{ISSUES}?state=all&limit=50")]

    def create(self, title):
        return self.call("POST", ISSUES, title=title)["number"]

    def record(self, number):
        issue = self.call("GET", f"{ISSUES}/{number}")
        status = "NEW" if issue["state"] == "open" else "CANCELLED"
        return {"title": issue["title"], "text": issue["body"], "day": (issue["due_date"] or "")[:10], "status": status}

    def edit(self, number, day=None, status=None):
        fields = ({"due_date": f"{day}T12:00:00Z"} if day else {}) | ({"state": "closed"} if status else {})
        self.call("PATCH", f"{ISSUES}/{number}", **fields)

    def comments(self, number):
        return [comment["body"] for comment in self.call("GET", f"{ISSUES}/{number}/comments")]

    def comment(self, number, text):
        return self.call("POST", f"{ISSUES}/{number}/comments", body=text)["id"]

    def files(self, number):
        files = self.call("GET", f"{ISSUES}/{number}/assets")
        return sorted((file["name"], send("GET", file["browser_download_url"], self.headers)) for file in files)

    def attach(self, owner, name, content):
        """`owner` is an issue's number, or `comments/ID`."""
        boundary = secrets.token_hex(16)
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="attachment"; filename="{name}"\r\n\r\n'
        headers = self.headers | {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        form = head.encode() + content + f"\r\n--{boundary}--\r\n".encode()
        send("POST", f"{self.url}/api/v1{ISSUES}/{owner}/assets", headers, form)
