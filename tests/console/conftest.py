import os
import shutil
import threading
from pathlib import Path

import pytest
from console import chromium, console_at
from dev import PATIENCE_SECONDS, Dev
from outside import Outside

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target"))


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def outside():
    with Outside() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.targets_answer.set()
        server.shutdown()


@pytest.fixture
def dev(outside, tmp_path):
    outside.dev = Dev(str(TARGET / "debug/equitri"), tmp_path, outside.url)
    outside.dev.start()
    yield outside.dev
    outside.dev.stop()
    shutil.rmtree(tmp_path)


@pytest.fixture
def console(browser, dev):
    with console_at(browser, dev.url, PATIENCE_SECONDS) as opened:
        yield opened


@pytest.fixture
def screenshots():
    return TARGET / "console"
