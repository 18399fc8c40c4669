"""A task's record field by field, settling differences, and taking a record, in the console."""

import pytest
from console import task_address
from dev import task_path, until
from playwright.sync_api import expect

BACKEND = """
[backends.erp]
url = "OUTSIDE/erp"
links = ["network"]
fields = { "/crew" = "/crew", "/remark" = "/text" }

[backends.erp.records]
create = "POST /orders"
read = "GET /orders/{reference}"
update = "PUT /orders/{reference}"

[api.keys]
"""
MORE = """key = "/key"
updated = "/saved"
created = "/saved"
changed = "GET /changes/{since}"

[backends.erp.comments]
list = "/notes"
add = "POST /notes/{reference}"
public = "true"

[backends.erp.new_tasks]
link = "network"
org_id = "FIBRECO"
when = "true"

[api.keys]
"""


@pytest.fixture
def orders(dev, outside):
    """T1 to T3 each have a record, which has cut its text and has refused the crew `south`."""
    orders, usual = [], outside.answer

    def answer(method, path, body):
        match method, path:
            case "POST", ["erp", "orders"]:
                orders.append({"id": len(orders), "text": body["text"][:24], "crew": "<pool>"})
                return 201, orders[-1]
            case "GET", ["erp", "orders", number]:
                return 200, orders[int(number)]
            case "PUT", ["erp", "orders", number] if outside.takes_crews:
                orders[int(number)] |= body
                return 204, None
            case "PUT", ["erp", *_]:
                return 422, {"error": "no such crew"}
        return usual(method, path, body)

    outside.answer, outside.takes_crews = answer, False
    dev.restart_with("[api.keys]\n", BACKEND.replace("OUTSIDE", outside.url))
    for task_id in ["T1", "T2", "T3"]:
        outside.announce(task_id, crew="south", remark="Enter by the back door. Do not drill: the wall holds asbestos")
        dev.wait_for_attention(task_id, "out_of_step")
    outside.takes_crews = True
    return orders


def test_a_tasks_page_shows_both_values_and_settles_a_difference(console, dev, orders, screenshots):
    console.sign_in(task_address("T1"))
    records = console.panel("Records")
    for words in ["Do not drill", "adjusted"]:
        expect(records.get_by_role("row", name="/remark")).to_contain_text(words)
    for words in ["south", "<pool>", "no such crew"]:
        expect(records.get_by_role("row", name="/crew")).to_contain_text(words)
    console.page.screenshot(path=screenshots / "records.png", full_page=True)

    console.button("Keep the record's: /crew").click()
    console.confirm("Keep the record's")
    until("the write", lambda: dev.get(task_path("T1"))["crew"] == "<pool>")
    dev.wait_for_attention("T1")


def test_many_differences_are_settled_at_once(console, dev, orders, screenshots):
    console.sign_in()
    console.panel("Backends").get_by_role("link", name="3 out of step").click()
    expect(console.page.get_by_role("row", name="/crew")).to_have_count(3)
    console.page.screenshot(path=screenshots / "differences.png", full_page=True)

    console.button("Keep the task's: this page").click()
    console.confirm("Keep the task's")
    expect(console.outcome).to_contain_text("Settled 3 records.")
    until("the updates", lambda: [order["crew"] for order in orders] == ["south"] * 3)


def test_a_reader_sees_the_record_and_cannot_choose(console, orders):
    console.sign_in(task_address("T1"), key="reader")
    expect(console.panel("Records").get_by_role("row", name="/crew")).to_contain_text("south")
    expect(console.button("Keep the task's: /crew")).to_be_disabled()


@pytest.fixture
def order(dev, outside):
    """The backend's one record is older than the connector. The backend refuses comments until `takes_notes` is set."""
    order, usual = {"id": 7, "crew": "north", "saved": "2020-01-01T00:00:00Z", "notes": []}, outside.answer

    def answer(method, path, body):
        match method, path:
            case "GET", ["erp", "orders", "7"]:
                return 200, order
            case "GET", ["erp", *_]:
                return 200, []
            case "PUT", ["erp", "orders", "7"]:
                order.update(body)
                return 204, None
            case "POST", ["erp", "orders"]:
                order.update(body)
                return 201, order
            case "POST", ["erp", "notes", "7"] if outside.takes_notes:
                order["notes"].append(body | {"id": len(order["notes"])})
                return 204, None
            case "POST", ["erp", *_]:
                return 422, {"error": "too rude"}
        return usual(method, path, body)

    outside.answer, outside.takes_notes = answer, False
    dev.restart_with("[api.keys]\n", BACKEND.replace("OUTSIDE", outside.url).replace("\n[api.keys]\n", MORE))
    return order


def test_a_comment_that_only_one_side_has_is_sent_or_left(console, dev, outside, order, screenshots):
    outside.announce("T1", comments=[{"id": "a", "text": "Mind the <dog>"}, {"id": "b", "text": "Ring twice"}])
    until("both refusals", lambda: str(dev.get(f"{task_path('T1')}/records")).count("too rude") >= 4)
    outside.takes_notes = True
    console.sign_in(task_address("T1"))
    expect(console.panel("Records").get_by_role("row", name="Mind the <dog>")).to_contain_text("too rude")
    console.page.screenshot(path=screenshots / "members.png", full_page=True)

    console.button("Leave it: Ring twice").click()
    expect(console.button("Leave it: Ring twice")).to_have_count(0)
    console.wait_until_loaded()
    console.button("Send to the record: Mind the <dog>").click()
    console.confirm("Send to the record")
    dev.wait_for_attention("T1")
    until("the comment", lambda: [note["text"] for note in order["notes"]] == ["Mind the <dog>"])


def test_an_old_record_is_taken_as_a_task(console, dev, order):
    until("the poll", lambda: dev.get("/v1/backends")["items"][0]["newTasksSince"])
    console.sign_in()
    console.button("Take a record: erp").click()
    console.dialog.get_by_label("The record's id").fill("7")
    console.confirm("Take a record")
    expect(console.outcome).to_contain_text("It becomes the task erp-7.")
    until("our key", lambda: order.get("key") == "FIBRECO-erp-7")
