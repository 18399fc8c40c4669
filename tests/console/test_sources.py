"""A message from the backend that cannot be applied, in the console and on the command line."""

import json
import subprocess

import pytest
from dev import until
from faults import SOURCE
from playwright.sync_api import expect


@pytest.fixture
def failed(dev):
    """The id of a message with a word that the map lacks."""
    dev.restart_with("[api.keys]\n", SOURCE.replace("LINK", "subcontractor"))
    dev.create("T1", {"status": "NEW"}, link="subcontractor")
    message = dev.call("POST", "/v1/sources/erp", {"task": "T1", "state": "<b>Parked</b>"}, key="hook")["id"]
    wait_for(dev, message, "failed")
    return message


def wait_for(dev, message, state):
    until(f"the message to be {state}", lambda: dev.get(f"/v1/sources/erp/messages/{message}")["state"] == state)


def mend_the_map(dev):
    dev.restart_with('PLANNED = "Scheduled"', 'PLANNED = "Scheduled"\nON_HOLD = "<b>Parked</b>"')


def equitri(dev, *words):
    settings = {"EQUITRI_URL": dev.url, "EQUITRI_API_KEY": "operator"}
    return subprocess.run([dev.command[0], *words], env=settings, check=True, capture_output=True, text=True).stdout


def test_a_failed_message_shows_its_cause_and_is_retried_once_the_map_is_mended(console, dev, failed):
    mend_the_map(dev)
    console.sign_in("sources")
    console.link("erp").click()
    expect(console.page.get_by_role("row", name="T1")).to_contain_text("<b>Parked</b>")
    console.button("Retry: the message for T1").click()
    wait_for(dev, failed, "applied")
    assert dev.status("T1", "subcontractor")["status"] == "ON_HOLD"


def test_a_message_is_given_up_from_its_own_page(console, dev, failed):
    console.sign_in(f"sources/erp/{failed}")
    expect(console.panel("Body")).to_contain_text("<b>Parked</b>")
    console.button("Ignore: the message for T1").click()
    console.confirm("Ignore")
    wait_for(dev, failed, "ignored")
    assert dev.status("T1", "subcontractor")["status"] == "NEW"


def test_the_command_line_finds_it_tries_the_template_and_retries_it(dev, failed, tmp_path):
    assert json.loads(equitri(dev, "sources", "--json"))["items"][0]["failed"] == 1
    assert failed in equitri(dev, "sources", "messages", "erp", "--state", "failed")
    assert "<b>Parked</b>" in equitri(dev, "sources", "show", "erp", failed)
    mend_the_map(dev)
    sample = tmp_path / "message.json"
    sample.write_text(json.dumps({"body": {"state": "<b>Parked</b>"}}))
    rendered = equitri(dev, "template", "render", str(dev.config), "from-erp", "--input", str(sample))
    assert json.loads(rendered) == {"status": "ON_HOLD"}
    assert "Retried 1." in equitri(dev, "sources", "retry", "erp")
    wait_for(dev, failed, "applied")
