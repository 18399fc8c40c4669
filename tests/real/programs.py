"""Starting a program on loopback, and calling it."""

import json
import socket
import subprocess
import urllib.request
from pathlib import Path

from waiting import until

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def send(method, url, headers, data=None):
    with urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method), timeout=60) as answer:
        return answer.read()


def call(method, url, headers, body=None):
    data = None if body is None else json.dumps(body).encode()
    return json.loads(send(method, url, headers | {"Content-Type": "application/json"}, data) or "null")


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


def starter(profile):
    """What `equitri init --backend` writes for the profile."""
    return (ROOT / f"crates/config/profiles/starters/{profile}.toml").read_text()
