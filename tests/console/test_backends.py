"""A task's record field by field, and settling differences, in the console."""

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
