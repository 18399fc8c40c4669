"""Signing in to the console at Glewlwyd, an OpenID provider that is written independently of the one in tests/console.

GLEWLWYD names the directory into which its Debian packages are unpacked. The test plays the browser.
"""

import base64
import gzip
import hashlib
import json
import os
import sqlite3
import subprocess
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from programs import ROOT, call, free_port, start

PROVIDER = """
port={port}
bind_address="127.0.0.1"
external_url="http://127.0.0.1:{port}"
login_url="login.html"
api_prefix="api"
log_mode="console"
log_level="INFO"
cookie_secure=0
admin_scope="g_admin"
profile_scope="g_profile"
user_module_path="{modules}/user"
user_middleware_module_path="{empty}"
client_module_path="{modules}/client"
user_auth_scheme_module_path="{modules}/scheme"
plugin_module_path="{modules}/plugin"
hash_algorithm="SHA512"
database={{ type="sqlite3" path="{database}" }};
"""
CONNECTOR = """
[links.idle]
url = "http://127.0.0.1:1"
system_id = "ERP"
accept_tokens = ["plain:from-peer"]
auth = {{ token = "plain:to-peer" }}

[api.jwt]
issuer = "{api}/oidc"
audience = "equitri"
roles_claim = "scope"
roles.planners = {{ access = "operate" }}
console = {{ client_id = "console", client_secret = "plain:console-secret", scope = "openid planners" }}
"""
REDIRECT = "https://connector.example/console"
VERIFIER = "v" * 43


class Browser(urllib.request.HTTPRedirectHandler):
    """Somebody who has logged in at the provider. It follows no redirect."""

    def __init__(self, api, name):
        self.api = api
        self.opener = urllib.request.build_opener(self, urllib.request.HTTPCookieProcessor())
        self.send("POST", "auth", {"username": name, "password": "password"})

    def redirect_request(self, *_):
        return None

    def send(self, method, path, body):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.api}/{path}/", json.dumps(body).encode(), headers, method=method)
        self.opener.open(request, timeout=60).close()

    def redirected_from(self, url):
        with pytest.raises(urllib.error.HTTPError) as redirect:
            self.opener.open(url, timeout=60)
        return redirect.value.headers["Location"]


def register(api):
    """The OpenID plugin, the console as its client, and two people."""
    key = subprocess.check_output(["openssl", "genrsa", "2048"], text=True)
    public = subprocess.check_output(["openssl", "rsa", "-pubout"], input=key, text=True)
    settings = {"iss": f"{api}/oidc", "jwt-type": "rsa", "jwt-key-size": "256", "key": key, "cert": public}
    settings |= {"auth-type-code-enabled": True, "pkce-allowed": True, "jwks-show": True, "email-claim": "mandatory"}
    # It grants scopes person by person, and with this it names them in the ID token.
    settings |= {"scope-claim": "mandatory"}
    admin = Browser(api, "admin")
    admin.send("POST", "mod/plugin", {"module": "oidc", "name": "oidc", "parameters": settings})
    admin.send("POST", "scope", {"name": "planners", "password_required": True})
    client = {"client_id": "console", "confidential": True, "password": "console-secret", "redirect_uri": [REDIRECT]}
    client |= {"authorization_type": ["code"], "token_endpoint_auth_method": ["client_secret_post"], "scope": []}
    admin.send("POST", "client", client)
    for name, roles in [("planner", ["planners"]), ("visitor", [])]:
        user = {"username": name, "password": "password", "email": f"{name}@example.com"}
        admin.send("POST", "user", user | {"scope": ["openid", "g_profile", *roles]})


@pytest.fixture
def api(tmp_path):
    usr, port, database = Path(os.environ["GLEWLWYD"]) / "usr", free_port(), tmp_path / "provider.db"
    tables = gzip.decompress((usr / "share/doc/glewlwyd/database/init.sqlite3.sql.gz").read_bytes())
    sqlite3.connect(database).executescript(tables.decode()).connection.close()
    (tmp_path / "empty").mkdir()
    config = tmp_path / "provider.conf"
    config.write_text(
        PROVIDER.format(port=port, modules=usr / "lib/glewlwyd", empty=tmp_path / "empty", database=database)
    )
    libraries = {"LD_LIBRARY_PATH": ":".join(map(str, usr.glob("lib/*-linux-gnu")))}
    with start([usr / "bin/glewlwyd", "-c", config], port, tmp_path / "provider.log", env=libraries) as provider:
        try:
            register(f"http://127.0.0.1:{port}/api")
            yield f"http://127.0.0.1:{port}/api"
        finally:
            provider.kill()
            print((tmp_path / "provider.log").read_text()[-2000:])


@pytest.fixture
def url(api, tmp_path):
    port, program = free_port(), Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/equitri"
    (tmp_path / "equitri.toml").write_text(CONNECTOR.format(api=api))
    command = [program, "dev", "--config", "equitri.toml", "--listen", f"127.0.0.1:{port}"]
    with start(command, port, tmp_path / "log", cwd=tmp_path) as connector:
        yield f"http://127.0.0.1:{port}"
        connector.kill()
    print((tmp_path / "log").read_text()[-2000:])


def sign_in(api, url, name, scope):
    challenge = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
    begin = {"redirect_uri": REDIRECT, "state": "state", "code_challenge": challenge}
    page = call("POST", f"{url}/console/begin-sign-in", {}, begin)["url"]
    browser = Browser(api, name)
    browser.send("PUT", "auth/grant/console", {"scope": scope})
    # This is what the login page adds when the person has agreed.
    back = browser.redirected_from(f"{page}&g_continue")
    assert "code=" in back, back
    finish = {"redirect_uri": REDIRECT, "code": parse_qs(urlsplit(back).query)["code"][0], "code_verifier": VERIFIER}
    return call("POST", f"{url}/console/finish-sign-in", {}, finish)["token"]


def test_the_roles_that_it_grants_decide_who_gets_a_session(api, url):
    token = sign_in(api, url, "planner", "openid planners")
    caller = call("GET", f"{url}/v1/key", {"Authorization": f"Bearer {token}"})
    assert caller == {"name": "user:planner@example.com", "access": "operate"}
    with pytest.raises(urllib.error.HTTPError) as refusal:
        sign_in(api, url, "visitor", "openid")
    assert "has no role that gives access" in refusal.value.read().decode()
