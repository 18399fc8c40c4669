"""What a new operator does from the first page."""

import troubles
from console import task_address
from dev import until
from playwright.sync_api import expect


def test_a_refused_write_is_found_and_its_reason_read(console, dev, outside):
    outside.announce("WO-1")
    troubles.refused_write(dev, outside, "WO-2")
    console.sign_in()
    card = console.panel("Needs attention").get_by_role("listitem")
    for text in ["The peer refused a write.", troubles.CLARIFICATION, "write a corrected change"]:
        expect(card).to_contain_text(text)

    console.link("Open task: WO-2").click()
    for text in ["rejected", troubles.REASON, troubles.CLARIFICATION, '"2027-03-14"', "erp"]:
        expect(console.panel("Operations")).to_contain_text(text)
    expect(console.panel("Conversation")).to_contain_text(f"Peer to Us: SYNC 2{troubles.REASON}")
    expect(console.panel("Difference").get_by_role("insertion")).to_have_text(['"PLANNED"', '"2027-03-14"'])

    console.button("Dismiss: WO-2").click()
    console.confirm("Dismiss")
    assert dev.status("WO-2")["attention"] == []
    console.link("Attention").click()
    expect(console.panel("Needs attention")).to_have_text("Nothing needs a person.")


def test_a_halted_task_is_released_and_its_write_goes_out(console, dev, outside):
    write = troubles.halted(dev, outside, "WO-1")
    console.sign_in()
    console.button("Release: WO-1").click()
    console.confirm("Back")
    assert dev.status("WO-1")["state"] == "halted"

    console.button("Release: WO-1").click()
    console.confirm("Release")
    expect(console.outcome).to_have_text("WO-1 is released.")
    expect(console.panel("Needs attention")).to_have_text("Nothing needs a person.")
    dev.wait_for_operation(write, "confirmed")
    console.open(task_address("WO-1"))
    expect(console.panel("Conversation")).to_contain_text("Release by operator")


def test_a_command_that_comes_too_late_says_why(console, dev, outside):
    troubles.halted(dev, outside, "WO-1")
    console.sign_in()
    console.button("Release: WO-1").click()
    dev.call("POST", "/v1/tasks/network/FIBRECO/WO-1/release")
    console.dialog.get_by_role("button", name="Release").click()
    expect(console.dialog.get_by_role("alert")).to_have_text("The task is not halted.")


def test_the_oldest_trouble_comes_first(console, dev, outside):
    outside.announce("WO-1")
    troubles.unknown_order(dev, outside, "WO-3")
    troubles.refused_write(dev, outside, "WO-1")
    troubles.halted(dev, outside, "WO-2")
    console.sign_in()
    expect(console.panel("Needs attention").get_by_role("listitem")).to_contain_text(["WO-3", "WO-1", "WO-2"])
    expect(console.panel("Links").get_by_role("row", name="network")).to_contain_text("3 tasks")
    expect(console.panel("Targets").get_by_role("row", name="work-orders")).to_contain_text("1 unknown")


def test_a_link_is_paused_and_resumed(console, dev, outside):
    outside.announce("WO-1")
    console.sign_in()
    console.button("Pause: network").click()
    console.confirm("Pause")
    expect(console.panel("Links").get_by_role("row", name="network")).to_contain_text("paused")
    assert dev.get("/v1/links")["items"][0]["paused"]

    write = dev.write("WO-1", {"status": "PLANNED"})
    console.button("Resume: network").click()
    dev.wait_for_operation(write, "confirmed")


def test_a_failing_link_shows_its_cause(console, dev):
    dev.create("SUB-1", {"status": "NEW"}, link="subcontractor")
    failure = until("the link to fail", lambda: dev.get("/v1/links")["items"][1]["failure"])
    console.sign_in()
    expect(console.panel("Links").get_by_role("row", name="subcontractor")).to_contain_text(f"failing{failure}")
