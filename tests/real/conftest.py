import tempfile
from pathlib import Path

import pytest
from connector import Connector
from gitea import Gitea
from line import Line
from programs import free_port
from redmine import Redmine
from tryton import Tryton


@pytest.fixture(scope="session")
def connectors_port():
    return free_port()


@pytest.fixture(scope="session", params=["redmine", "gitea", "tryton"])
def program(request, connectors_port):
    # Gitea runs as another user, who could not reach pytest's own folders.
    with tempfile.TemporaryDirectory() as directory:
        begin = {"redmine": Redmine, "gitea": lambda it: Gitea(it, connectors_port), "tryton": Tryton}[request.param]
        running = begin(Path(directory))
        yield running
        running.process.kill()
        running.process.wait()


@pytest.fixture
def line(program):
    with Line(program.port) as running:
        yield running
        running.shutdown()


@pytest.fixture
def connector(program, line, connectors_port, tmp_path):
    running = Connector(tmp_path, connectors_port, program, line)
    running.start()
    yield running
    running.kill()
    print((tmp_path / "log").read_text()[-4000:])
