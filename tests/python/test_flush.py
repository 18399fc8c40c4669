"""`serve` answers nothing before its flush. strace shows the order of the real system calls."""

import http.client
import json
import os
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

TASKS = [f"task-{number:02}-of-the-test" for number in range(24)]
TOKEN = "t" * 40
CONFIG = """
[api.keys.test]
secret = "plain:{token}"
access = "operate"

[links.peer]
url = "http://127.0.0.1:{port}"
system_id = "ERP"
accept_tokens = ["plain:{token}"]
auth.token = "plain:{token}"
"""
CALLS = "recvfrom,writev,sendto,pwrite64,fsync,fdatasync"
# A slow disk gives an answer that is too early the time to show, and makes commits share a flush.
SLOW_DISK = "inject=fsync,fdatasync:delay_enter=30ms"
LINE = re.compile(r"(?P<thread>\d+) +(?P<call>.*)")
CALL = re.compile(r"(?P<name>\w+)\((?P<file>\d+<[^>]*>)")


class Master(BaseHTTPRequestHandler):
    syncs = threading.Semaphore(0)

    def do_GET(self):
        self.answer(json.dumps({"updateCount": 1, "status": "NEW"}).encode())

    def do_PUT(self):
        self.answer(b"{}")
        self.syncs.release()

    def do_POST(self):
        self.answer(b"{}")

    def answer(self, body):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def calls(program, tmp_path_factory):
    """The system calls of a run in which each task is announced, and another is written for each."""
    folder = tmp_path_factory.mktemp("flush")
    with ThreadingHTTPServer(("127.0.0.1", 0), Master) as master:
        threading.Thread(target=master.serve_forever, daemon=True).start()
        (folder / "equitri.toml").write_text(CONFIG.format(token=TOKEN, port=master.server_port))
        trace = ["strace", "-f", "-y", "-s", "5000", "-o", "trace", "-e", f"trace={CALLS}", "-e", SLOW_DISK]
        serve = [program, "serve", "--config", "equitri.toml", "--data", "data", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(trace + serve, cwd=folder, stdout=subprocess.PIPE, start_new_session=True) as traced:
            try:
                url = next(line["url"] for line in map(json.loads, traced.stdout) if "url" in line)
                threading.Thread(target=traced.stdout.read, daemon=True).start()
                with ThreadPoolExecutor(8) as callers:
                    list(callers.map(lambda task: converse(url, task), TASKS))
                assert all(Master.syncs.acquire(timeout=60) for _ in TASKS)
            finally:
                os.killpg(traced.pid, signal.SIGTERM)
        master.shutdown()
    return list(in_order((folder / "trace").read_text().splitlines()))


def converse(url, task):
    indication = {"orgId": "ORG", "systemId": "HUB", "taskId": task, "updateCount": 1}
    for method, path, body in [
        ("POST", "/equitri/peer/indication", indication),
        ("PUT", f"/v1/tasks/peer/ORG/written-{task}", {"status": "NEW"}),
    ]:
        connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
        headers = {"authorization": f"Bearer {TOKEN}", "content-type": "application/json", "if-none-match": "*"}
        connection.request(method, path, json.dumps(body), headers)
        assert connection.getresponse().status == 202
        connection.close()


def in_order(lines):
    """Each call as its name, file and text. What is sent counts from its start, and all else from its end."""
    begun = {}
    for line in map(LINE.match, lines):
        thread, text = line.groups()
        is_start, is_end = not text.startswith("<..."), not text.endswith("<unfinished ...>")
        begun[thread] = text if is_start else begun[thread] + text
        call = CALL.match(begun[thread])
        if call and (is_start if call["name"] in ["writev", "sendto"] else is_end):
            yield call["name"], call["file"], begun[thread]


def first(calls, fits, start=0):
    return next(index for index, call in enumerate(calls) if index >= start and fits(*call))


def flushed(calls, marker):
    """When the first page with this text was on the disk."""
    written = first(calls, lambda name, file, text: name == "pwrite64" and "-wal" in file and marker in text)
    return first(calls, lambda name, file, _: name.endswith("sync") and "-wal" in file, written)


def answered(calls, marker):
    """When the answer to the request with this text began."""
    read = first(calls, lambda name, _, text: name == "recvfrom" and marker in text)
    return first(calls, lambda _, file, text: file == calls[read][1] and "HTTP/1.1 202" in text, read)


def test_an_indication_is_answered_after_its_flush(calls):
    for task in TASKS:
        assert flushed(calls, f"ORG/{task}") < answered(calls, f'\\"{task}\\"')


def test_a_write_is_answered_after_its_flush(calls):
    for task in TASKS:
        assert flushed(calls, f"ORG/written-{task}") < answered(calls, f"PUT /v1/tasks/peer/ORG/written-{task}")


def test_a_sync_is_sent_after_the_flush_of_its_version(calls):
    for task in TASKS:
        sync = first(calls, lambda _, __, text, task=task: f"PUT /ORG/tasks/{task}" in text)
        assert flushed(calls, f"ORG/{task}doc/") < sync
