"""What a planner reads first on a task's page, and the writes that a person makes there."""

import pytest
from console import task_address
from dev import task_path, until
from playwright.sync_api import expect

ADDRESS = {"street": "Kanaalweg", "number": 12}


@pytest.fixture
def page(console, dev, outside):
    dev.restart_with('timeout = "25s"', 'timeout = "25s"\ntransitions = { NEW = ["PLANNED", "CANCELLED"] }')
    comment = {"id": "c1", "text": "<b>Ring</b> twice", "author": {"name": "Sanne"}}
    outside.announce("WO-1", address=ADDRESS, planned="2027-03-14", comments=[comment])
    dev.wait_for_delivery("WO-1", "work-orders", "completed")
    console.sign_in(task_address("WO-1"), key="erp")
    return console


def test_the_page_opens_with_what_a_planner_asks(page):
    expect(page.page.locator(".title")).to_contain_text("Kanaalweg 12")
    expect(page.page.locator(".brief dd")).to_contain_text(["NEW", "2027-03-14", "ORD-7301"])
    expect(page.panel("Comments").get_by_role("listitem")).to_have_text("Sanne <b>Ring</b> twice")
    expect(page.page.get_by_role("heading", level=2).first).to_have_text("Comments")


def test_a_status_a_field_and_a_comment_are_written_under_the_persons_name(page, dev, outside):
    page.button("Set status").click()
    expect(page.dialog.get_by_role("option")).to_have_text(["PLANNED", "CANCELLED"])
    page.confirm("Set status")
    expect(page.page.locator(".brief")).to_contain_text("PLANNED")

    page.button("Change a field").click()
    page.dialog.get_by_label("Field", exact=True).fill("/address/number")
    page.dialog.get_by_label("New value").fill("14a")
    page.dialog.get_by_role("button", name="Change a field").click()
    expect(page.dialog.get_by_role("alert")).to_contain_text("This field holds no text")
    page.dialog.get_by_label("New value").fill("14")
    page.confirm("Change a field")

    page.button("Add a comment").click()
    page.dialog.get_by_label("Comment", exact=True).fill("The gate is locked")
    page.confirm("Add a comment")
    for change in ["Status: PLANNED", "address › number: 14", "Comment: The gate is locked"]:  # noqa: RUF001
        expect(page.panel("Operations").get_by_role("row", name=change)).to_contain_text("erp")
    until("the master to take all", lambda: len(outside.tasks["WO-1"]["comments"]) == 2)
    assert (outside.tasks["WO-1"]["address"]["number"], outside.tasks["WO-1"]["comments"][1]["author"]) == (14, "erp")


def test_a_write_overwrites_nothing_that_the_person_has_not_seen(page, dev, outside):
    page.button("Set status").click()
    outside.announce("WO-1", planned="2027-04-01")
    page.confirm("Set status")
    expect(page.outcome).to_contain_text("The task has changed since you saw it")
    assert dev.get(task_path("WO-1"))["status"] == "NEW"


def test_an_erased_task_leaves_an_open_page_and_offers_no_copy(page, dev):
    expect(page.panel("Comments")).to_be_visible()
    dev.call("DELETE", task_path("WO-1"))
    page.reload()
    expect(page.panel("Document")).to_contain_text("The task has been erased.")
    for text in ["Kanaalweg", "Ring", "The peer's, as one FETCH"]:
        expect(page.page.locator("main")).not_to_contain_text(text)
    page.link("Deliveries").click()
    expect(page.page.get_by_role("row", name="WO-1")).to_contain_text("erased")


def test_a_task_that_was_never_fetched_is_not_called_in_sync(console, dev):
    dev.call("POST", "/v1/links/network/pause")
    dev.create("WO-9", {"status": "NEW"})
    [write] = dev.get(task_path("WO-9") + "/operations")["items"]
    dev.call("POST", f"/v1/operations/{write['id']}/cancel")
    assert dev.status("WO-9")["state"] == "in_sync"
    console.sign_in(task_address("WO-9"))
    expect(console.panel("Status")).to_contain_text("Stateno copy")


def test_the_console_loads_in_a_few_requests(console):
    requests = []
    console.page.on("request", lambda request: requests.append(request.url))
    console.open()
    expect(console.button("Sign in")).to_be_visible()
    assert len(set(requests)) <= 4
