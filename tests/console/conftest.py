import os
import shutil
import threading
from pathlib import Path

import pytest
from console import Console
from dev import PATIENCE_SECONDS, Dev
from outside import Outside
from playwright.sync_api import expect, sync_playwright

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target"))
# Playwright's own flags already keep Chromium from calling home.
FLAGS = ["--disable-gpu", "--disable-quic"]

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="session")
def browser():
    program = shutil.which(os.environ.get("CHROMIUM") or "chromium")
    assert program, "Chromium is not on the PATH, and CHROMIUM does not name it"
    with sync_playwright() as playwright:
        # An operator's browser has the back-forward cache, which Playwright would turn off.
        yield playwright.chromium.launch(
            executable_path=program, args=FLAGS, ignore_default_args=["--disable-back-forward-cache"]
        )


@pytest.fixture
def outside():
    with Outside() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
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
    """Whatever a test does, the page may not throw, break its policy or call another host."""
    with browser.new_context(locale="en-GB", timezone_id="UTC", viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        console = Console(context.new_page(), dev.url)
        yield console
        assert console.faults == []


@pytest.fixture
def screenshots():
    return TARGET / "console"
