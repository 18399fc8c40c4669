"""Adopting, rehearsing, finding and erasing, in the console."""

from console import task_address
from dev import ORG, until
from outside import TASK
from playwright.sync_api import expect

INDEX = '[links.network.index]\npostcode = "/postcode"\n\n[links.subcontractor]'


def adopt(console, rows):
    console.button("Adopt").click()
    content = f"link;orgId;taskId;reference\n{rows}".encode()
    console.dialog.get_by_label("File").set_input_files({"name": "open.csv", "mimeType": "text/csv", "buffer": content})
    console.dialog.get_by_label("Dry run").uncheck()
    console.dialog.get_by_role("button", name="Adopt").click()


def test_a_file_is_adopted_and_its_job_is_followed_to_the_rows_that_failed(console, dev, outside, screenshots):
    outside.tasks["007"] = TASK | {"updateCount": 4}
    dev.call("POST", "/v1/links/network/pause")
    console.sign_in("jobs")
    adopt(console, f"network;{ORG};007;#N/A")
    expect(console.dialog.get_by_role("cell")).to_contain_text(["2", 'It has the reference "#N/A"'])
    console.button("Back").click()

    adopt(console, f"network;{ORG};007;OLD-7\nnetwork;{ORG};<b>;OLD-8")
    expect(console.panel("Status")).to_contain_text("The link network is paused.")
    expect(console.page.get_by_role("progressbar")).to_have_attribute("max", "2")
    dev.call("POST", "/v1/links/network/resume")
    expect(console.panel("Rows that failed").get_by_role("row", name="<b>")).to_contain_text("does not show the task")
    expect(console.panel("Status")).to_contain_text("Adopted 1 row")
    console.page.screenshot(path=screenshots / "job.png")
    assert outside.received == []


def test_one_box_finds_an_id_a_reference_and_an_indexed_value(console, dev, outside, screenshots):
    outside.announce("WO-1", postcode="1234 AB")
    outside.announce("WO-2", postcode="<i>9999")
    reference = dev.wait_for_delivery("WO-2", "work-orders", "completed")["reference"]
    dev.restart_with("[links.subcontractor]", INDEX)
    until("the index", lambda: "incomplete" not in dev.get("/v1/tasks?where=postcode:x"))
    console.sign_in("tasks")
    expect(console.page.get_by_role("columnheader", name="postcode")).to_be_visible()
    console.page.screenshot(path=screenshots / "indexed.png")
    for text, found in [("1234ab", "WO-1"), (reference, "WO-2"), ("o-1", "1234 AB"), ("<i>9999", "<i>9999")]:
        console.page.get_by_label("Search").fill(text)
        expect(console.page.locator("tbody tr")).to_have_count(1)
        expect(console.page.locator("tbody tr")).to_contain_text(found)


def test_a_shadow_shows_its_request_and_a_backfill_counts_first(console, dev, outside):
    live, shadow = "[targets.work-orders]\n", '[targets.work-orders]\nmode = "shadow"\n'
    dev.restart_with(live, shadow)
    outside.announce("WO-1", street="<b>Dorp")
    console.sign_in(f"deliveries/{dev.wait_for_delivery('WO-1', 'work-orders', 'skipped')['id']}")
    expect(console.panel("Request that was not sent")).to_contain_text("<b>Dorp")

    dev.restart_with(shadow, live)
    console.link("Jobs").click()
    console.button("Backfill").click()
    console.dialog.get_by_label("Target").select_option("work-orders")
    console.confirm("Backfill")
    expect(console.panel("Status")).to_contain_text("Would send 1 task")
    assert outside.received == []


def test_an_erased_task_leaves_the_screen_and_returns_by_a_refresh(console, dev, outside):
    outside.failures["orders", "WO-1"] = 422, {"error": "Zx9marker"}
    outside.announce("WO-1", name="Zx9marker")
    dev.wait_for_delivery("WO-1", "work-orders", "rejected")
    console.sign_in(task_address("WO-1"))
    expect(console.panel("Document")).to_contain_text("Zx9marker")
    console.button("Erase: WO-1").click()
    console.dialog.get_by_role("button", name="Erase").click()
    expect(console.dialog).to_contain_text("a delivery has not finished")
    console.dialog.get_by_label("Give up its unfinished work").check()
    console.confirm("Erase")
    expect(console.panel("Document")).to_contain_text("The task has been erased.")
    expect(console.page.locator("main")).not_to_contain_text("Zx9marker")

    outside.announce("WO-1", status="PLANNED")
    console.reload()
    expect(console.panel("Status")).to_contain_text("reopened")
    console.button("Refresh from peer: WO-1").click()
    console.confirm("Refresh from peer")
    expect(console.panel("Document")).to_contain_text("Zx9marker")
