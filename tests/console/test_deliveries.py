"""Settling what did not reach the backend."""

import pytest
import troubles
from playwright.sync_api import expect


def test_an_unknown_outcome_is_resolved_from_the_first_page(console, dev, outside):
    troubles.unknown_order(dev, outside, "WO-1")
    console.sign_in()
    console.link("Open deliveries: WO-1").click()
    expect(console.page.get_by_role("row", name="work-orders")).to_contain_text("deadlock detected")
    expect(console.button("Retry: work-orders for WO-1")).to_have_count(0)

    console.button("Resolve: work-orders for WO-1").click()
    expect(console.dialog).to_contain_text("FIBRECO-WO-1")
    console.dialog.get_by_label("It happened").check()
    console.dialog.get_by_label("Reference").fill("ORD-55")
    console.confirm("Resolve")

    assert dev.wait_for_delivery("WO-1", "work-orders", "completed")["reference"] == "ORD-55"
    dev.wait_for_attention("WO-1")
    assert outside.received == [("orders", "WO-1")]
    console.link("work-orders").click()
    steps = console.panel("Attempts").locator("tbody").get_by_role("row")
    expect(steps).to_contain_text(["deadlock detected", "operator resolved as completed"])


@pytest.mark.parametrize(("choice", "state", "sends"), [("It did not happen", "completed", 2), ("Skip", "skipped", 1)])
def test_the_other_findings_do_what_they_say(console, dev, outside, choice, state, sends):
    delivery = troubles.unknown_order(dev, outside, "WO-1")
    outside.failures.clear()
    console.sign_in(f"deliveries/{delivery['id']}")
    console.button("Resolve: work-orders for WO-1").click()
    # A reference that was typed before a change of mind is not sent.
    console.dialog.get_by_label("It happened").check()
    console.dialog.get_by_label("Reference").fill("ORD-55")
    console.dialog.get_by_label(choice).check()
    console.confirm("Resolve")
    assert dev.wait_for_delivery("WO-1", "work-orders", state)["reference"] != "ORD-55"
    assert len(outside.received) == sends


@pytest.mark.parametrize(("verb", "state"), [("Retry", "completed"), ("Skip", "skipped")])
def test_many_are_settled_at_once_but_no_unknown_outcome(console, dev, outside, verb, state):
    for task_id in ["WO-1", "WO-2", "WO-3"]:
        troubles.rejected_notice(dev, outside, task_id)
    troubles.unknown_order(dev, outside, "WO-4")
    outside.failures.clear()
    console.sign_in("deliveries")
    console.page.get_by_label("Select the 3 rejected or exhausted").check()
    console.page.get_by_label("Select planning for WO-2").uncheck()
    console.button(f"{verb} 2 deliveries").click()
    if verb == "Skip":
        console.confirm("Skip 2 deliveries")

    for task_id, expected in [("WO-1", state), ("WO-3", state), ("WO-2", "rejected")]:
        dev.wait_for_delivery(task_id, "planning", expected)
    assert outside.received.count(("orders", "WO-4")) == 1


def test_a_target_is_retried_as_a_whole(console, dev, outside):
    for task_id in ["WO-1", "WO-2"]:
        troubles.rejected_notice(dev, outside, task_id)
    outside.failures.clear()
    console.sign_in()
    console.button("Retry all: planning").click()
    console.confirm("Retry all")
    expect(console.outcome).to_have_text("Retried 2 deliveries.")
    for task_id in ["WO-1", "WO-2"]:
        dev.wait_for_attention(task_id)


def test_a_retry_of_many_names_each_that_failed(console, dev, outside):
    deliveries = [troubles.rejected_notice(dev, outside, f"WO-{number}") for number in [1, 2, 3]]
    outside.failures.clear()
    console.sign_in("deliveries")
    console.page.get_by_label("Select the 3 rejected or exhausted").check()
    for delivery in [deliveries[0], deliveries[2]]:
        dev.call("POST", f"/v1/deliveries/{delivery['id']}/resolve", {"state": "skipped"})
    console.button("Retry 3 deliveries").click()
    expect(console.outcome).to_contain_text("Retried 1 of 3 deliveries.")
    expect(console.outcome.get_by_role("listitem")).to_contain_text(["planning for WO-1: ", "planning for WO-3: "])
    dev.wait_for_delivery("WO-2", "planning", "completed")
