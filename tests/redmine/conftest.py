import pytest
from programs import Connector, Line, Redmine


@pytest.fixture(scope="session")
def redmine(tmp_path_factory):
    running = Redmine(tmp_path_factory.mktemp("redmine"))
    yield running
    running.process.kill()
    running.process.wait()


@pytest.fixture
def line(redmine):
    with Line(redmine) as running:
        yield running
        running.shutdown()


@pytest.fixture
def connector(line, tmp_path):
    running = Connector(tmp_path, line)
    running.start()
    yield running
    running.kill()
    print((tmp_path / "log").read_text()[-4000:])
