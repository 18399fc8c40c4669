"""Signing in with a company's account, at a real OpenID provider."""

import shutil
import subprocess
from pathlib import Path

import pytest
from console import task_address
from dev import task_path
from playwright.sync_api import expect

SETTINGS = """
[api.jwt]
issuer = "{provider}/o"
audience = "equitri"
console.client_id = "console"
roles.planners = {{ access = "operate" }}
roles.subcontractor = {{ access = "write", links = ["subcontractor"] }}

[api.keys]"""


@pytest.fixture
def company(console, dev, tmp_path):
    python = Path(shutil.which("django-admin")).with_name("python")
    command = [python, Path(__file__).with_name("provider.py"), tmp_path, f"{dev.url}/console"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as provider:
        console.provider_url = provider.stdout.readline().strip()
        dev.restart_with("\n[api.keys]", SETTINGS.format(provider=console.provider_url))
        yield
        provider.kill()


def log_in(console, name, address=""):
    console.page.context.clear_cookies()
    console.open(address)
    console.button("Use your company account").click()
    console.page.get_by_label("Username").fill(name)
    console.page.get_by_label("Password").fill("password")
    console.button("Log in").click()


@pytest.mark.usefixtures("company")
def test_each_person_gets_what_their_role_gives(console, dev, outside):
    page = console.page
    outside.announce("WO-1")
    log_in(console, "planner", task_address("WO-1"))
    expect(page.locator("#session")).to_contain_text("user:planner@example.com")
    assert page.url == f"{console.url}/console#/{task_address('WO-1')}"
    page.get_by_role("button", name="Refresh").click()
    console.confirm("Refresh from peer")
    assert "user:planner@example.com" in [it.get("actor") for it in dev.get(task_path("WO-1") + "/history")["items"]]
    page.reload()
    expect(page.locator("#session")).to_contain_text("user:planner@example.com")
    with page.expect_response("**/console/sign-out") as signing_out:
        console.button("Sign out").click()
    assert signing_out.value.request.headers["authorization"].startswith("Bearer equitri-session-")

    log_in(console, "fitter")
    expect(console.panel("Links").get_by_role("link")).to_have_text(["subcontractor"])
    expect(console.panel("Targets")).to_have_count(0)
    console.button("Sign out").click()

    log_in(console, "visitor")
    expect(page.locator("form").get_by_role("alert")).to_contain_text("has no role that gives access")

    page.goto(f"{console.url}/console?code=somebody-elses&state=theirs")
    expect(page.locator("form").get_by_role("alert")).to_contain_text("did not begin in this tab")
