"""Settling what did not reach the backend."""

import pytest
import troubles
from dev import until
from playwright.sync_api import expect


def test_an_unknown_outcome_is_resolved_from_the_first_page(console, dev, outside):
    troubles.unknown_order(dev, outside, "WO-1")
    console.sign_in()
    console.link("1 unknown").click()
    expect(console.page.get_by_role("row", name="work-orders")).to_contain_text("deadlock detected")
    expect(console.button("Retry: work-orders for WO-1")).to_have_count(0)

    console.button("Resolve: work-orders for WO-1").click()
    expect(console.dialog).to_contain_text("FIBRECO-WO-1")
    console.dialog.get_by_label("It arrived").check()
    console.dialog.get_by_label("Reference").fill("ORD-55")
    console.confirm("Resolve")

    assert dev.wait_for_delivery("WO-1", "work-orders", "completed")["reference"] == "ORD-55"
    dev.wait_for_attention("WO-1")
    assert outside.received == [("orders", "WO-1")]
    console.page.get_by_role("combobox", name="State").select_option("completed")
    console.link("work-orders").click()
    steps = console.panel("Attempts").locator("tbody").get_by_role("row")
    expect(steps).to_contain_text(["deadlock detected", "operator resolved as completed"])


@pytest.mark.parametrize(("choice", "state", "sends"), [("It did not arrive", "completed", 2), ("Skip", "skipped", 1)])
def test_the_other_findings_do_what_they_say(console, dev, outside, choice, state, sends):
    delivery = troubles.unknown_order(dev, outside, "WO-1")
    outside.failures.clear()
    console.sign_in(f"deliveries/{delivery['id']}")
    console.button("Resolve: work-orders for WO-1").click()
    # A reference that was typed before a change of mind is not sent.
    console.dialog.get_by_label("It arrived").check()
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
    troubles.unknown_order(dev, outside, "WO-3")
    outside.failures.clear()
    assert dev.call("POST", "/v1/targets/work-orders/retry")["retried"] == 0
    console.sign_in()
    console.button("Retry all: planning").click()
    expect(console.dialog).to_contain_text("No unknown outcome is.")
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


def send_again(dev, delivery, attempts):
    """As another operator would. The target fails again."""
    path = f"/v1/deliveries/{delivery['id']}"
    dev.call("POST", f"{path}/resolve", {"state": "pending"})
    until(f"attempt {attempts}", lambda: (it := dev.get(path))["needsPerson"] and it["attemptCount"] == attempts)


def effect_of(dev, delivery, command):
    return next(it["effect"] for it in dev.get(f"/v1/deliveries/{delivery['id']}")["commands"] if it["name"] == command)


def test_a_finding_about_an_earlier_attempt_is_refused(console, dev, outside):
    delivery = troubles.unknown_order(dev, outside, "WO-1")
    console.sign_in("deliveries")
    expect(console.button("Resolve: work-orders for WO-1")).to_be_visible()
    send_again(dev, delivery, 2)
    console.button("Resolve: work-orders for WO-1").click()
    expect(console.outcome).to_contain_text("nothing was done. It is now unknown. It was sent 2 times")
    expect(console.page.locator("td[data-column=Attempts]")).to_have_text("2")

    console.button("Resolve: work-orders for WO-1").click()
    console.dialog.get_by_label("It did not arrive").check()
    outside.failures["orders", "WO-1"] = 500, {"error": "the disk is full"}
    send_again(dev, delivery, 3)
    console.confirm("Resolve")
    for text in ["nothing was done", "It was sent 3 times", "the disk is full"]:
        expect(console.outcome).to_contain_text(text)
    assert (dev.get(f"/v1/deliveries/{delivery['id']}")["state"], len(outside.received)) == ("unknown", 3)


def test_skipping_an_action_says_how_many_follow_ups_go_with_it(console, dev, outside):
    delivery = troubles.unknown_order(dev, outside, "WO-1")
    for day in [14, 15]:
        outside.announce("WO-1", status="REPLANNED", day=day)
    follow_ups = "/v1/deliveries?target=order-updates"
    until("both follow-ups", lambda: len(dev.get(follow_ups)["items"]) == 2)
    console.sign_in("deliveries")
    expect(console.page.get_by_role("row", name="order-updates").first).to_contain_text("Open the earlier delivery")
    console.button("Resolve: work-orders for WO-1").click()
    skip = console.dialog.locator("label", has_text="Skip it")
    expect(skip).to_contain_text(effect_of(dev, delivery, "resolve_skipped"))
    expect(skip).to_contain_text("2 follow-ups")
    skip.click()
    console.confirm("Resolve")
    until("both to be skipped", lambda: len(dev.get(f"{follow_ups}&state=skipped")["items"]) == 2)


def test_an_action_for_a_final_task_is_not_said_to_be_sent_again(console, dev, outside):
    troubles.unknown_order(dev, outside, "WO-1")
    outside.announce("WO-1", status="CANCELLED")
    console.sign_in("deliveries")
    console.button("Resolve: work-orders for WO-1").click()
    not_made = console.dialog.locator("label", has_text="It did not arrive")
    expect(not_made).to_contain_text("skipped")
    not_made.click()
    console.confirm("Resolve")
    expect(console.outcome).to_contain_text("skipped")
    dev.wait_for_delivery("WO-1", "work-orders", "skipped")
    assert outside.received.count(("orders", "WO-1")) == 1


def test_resuming_a_held_target_sends_one_probe(console, dev, outside):
    for number in range(5):
        troubles.unknown_order(dev, outside, f"WO-{number}")
    for number in range(5, 9):
        outside.failures["orders", f"WO-{number}"] = 500, {"error": "deadlock detected"}
        outside.announce(f"WO-{number}")
    until("the backlog", lambda: len(dev.get("/v1/deliveries?state=pending")["items"]) == 4)
    console.sign_in()
    row = console.panel("Targets").get_by_role("row", name="work-orders")
    expect(row).to_contain_text("held")
    console.panel("The connector").get_by_role("button", name="Resume: work-orders").click()
    expect(console.outcome).to_contain_text("probe")
    expect(row).to_contain_text("6 unknown")
    expect(row).to_contain_text("held")
    assert len(outside.received) == 6


def test_every_attempt_is_counted(console, dev, outside):
    delivery = troubles.unknown_order(dev, outside, "WO-1")
    for attempts in range(2, 31):
        send_again(dev, delivery, attempts)
    console.sign_in("deliveries")
    expect(console.page.locator("td[data-column=Attempts]")).to_have_text("30")
    console.link("work-orders").click()
    expect(console.panel("Attempts").get_by_role("row", name="deadlock detected")).to_have_count(30)


def test_a_delivery_says_that_its_target_is_paused(console, dev, outside):
    console.sign_in()
    console.button("Pause: work-orders").click()
    expect(console.dialog).to_contain_text("Its deliveries wait, and use up no attempts.")
    console.confirm("Pause")
    outside.announce("WO-1")
    delivery = dev.wait_for_delivery("WO-1", "work-orders", "pending")
    console.link("Deliveries").click()
    expect(console.page.get_by_role("row", name="work-orders")).to_contain_text("paused")
    console.link("work-orders").click()
    expect(console.panel("Status")).to_contain_text(f"Why it waits: {delivery['waitingBecause']['message']}")
    expect(console.panel("Status")).not_to_contain_text("Next attempt")
    expect(console.panel("Attempts")).to_contain_text("No attempt has been made.")

    console.link("Attention").click()
    console.panel("Targets").get_by_role("button", name="Resume: work-orders").click()
    assert dev.wait_for_delivery("WO-1", "work-orders", "completed")["attemptCount"] == 1


def test_a_target_that_rejects_shows_its_latest_cause(console, dev, outside):
    troubles.rejected_notice(dev, outside, "WO-1")
    console.sign_in()
    health = console.panel("Targets").get_by_role("row", name="planning").locator("[data-column=Health]")
    expect(health).to_contain_text("failing")
    expect(health).to_contain_text("the token has expired")
    outside.failures["planning", "WO-1"] = 422, {"error": "no postcode"}
    console.button("Retry all: planning").click()
    console.confirm("Retry all")
    expect(health).to_contain_text("no postcode")


def test_a_rejected_action_is_retried_from_the_task_as_it_is_now(console, dev, outside):
    outside.failures["orders", "WO-1"] = 422, {"error": "no postcode"}
    outside.announce("WO-1")
    delivery = dev.wait_for_delivery("WO-1", "work-orders", "rejected")
    outside.failures.clear()
    outside.announce("WO-1", postcode="1234AB")
    console.sign_in(f"deliveries/{delivery['id']}")
    console.button("Retry: work-orders for WO-1").click()
    console.dialog.get_by_label("From the task as it is now").check()
    console.confirm("Retry")
    dev.wait_for_delivery("WO-1", "work-orders", "completed")
    assert outside.latest["orders", "WO-1"]["postcode"] == "1234AB"

    console.button("Correct reference: work-orders for WO-1").click()
    console.dialog.get_by_label("Reference").fill("ORD-55")
    console.confirm("Correct reference")
    expect(console.panel("Status")).to_contain_text("ORD-55")


def test_an_attempt_whose_worker_died_says_so(console, dev, outside):
    dev.restart_with('timeout = "50s"', 'timeout = "5s"')
    outside.targets_answer.clear()
    outside.announce("WO-1")
    until("the request", lambda: outside.received)
    dev.stop()
    dev.start()
    delivery = dev.wait_for_delivery("WO-1", "work-orders", "unknown")
    assert "worker" in delivery["lastCause"]
    console.sign_in("deliveries")
    expect(console.page.get_by_role("row", name="work-orders")).to_contain_text(delivery["lastCause"])
    console.link("work-orders").click()
    expect(console.panel("Attempts")).to_contain_text("worker")


def test_later_deliveries_go_on_after_many_are_skipped(console, dev, outside):
    troubles.rejected_notice(dev, outside, "WO-1")
    outside.failures.clear()
    outside.announce("WO-1", status="PLANNED")
    dev.wait_for_delivery("WO-1", "planning", "pending")
    console.sign_in("deliveries")
    console.page.get_by_label("Select planning for WO-1").check()
    console.button("Skip 1 delivery").click()
    expect(console.dialog).to_contain_text("They are not sent. Later deliveries of the same tasks go on.")
    console.confirm("Skip 1 delivery")
    dev.wait_for_delivery("WO-1", "planning", "completed")
    assert outside.received.count(("planning", "WO-1")) == 2


def test_work_under_a_name_that_is_gone_is_shown_and_offers_no_command(console, dev, outside):
    troubles.unknown_order(dev, outside, "WO-1")
    dev.create("SUB-1", {"status": "NEW"}, link="subcontractor")
    dev.restart_with("links.subcontractor", "links.partner")
    dev.restart_with("work-orders", "orders")
    console.sign_in()
    for panel, name in [("Links", "subcontractor"), ("Targets", "work-orders")]:
        row = console.panel(panel).get_by_role("row").filter(has=console.link(name))
        expect(row).to_contain_text("gone")
        expect(row).to_contain_text("formerly")
        expect(row.get_by_role("button")).to_have_count(0)
    console.link("subcontractor").click()
    expect(console.page.get_by_role("row", name="SUB-1")).to_contain_text("link gone")
    assert dev.get("/v1/tasks?link=subcontractor")["items"][0]["commands"] == []


def test_a_retry_of_many_says_which_will_not_be_sent(console, dev, outside):
    for task_id in ["WO-1", "WO-2"]:
        outside.failures["orders", task_id] = 422, {"error": "no postcode"}
        outside.announce(task_id)
        dev.wait_for_delivery(task_id, "work-orders", "rejected")
    outside.failures.clear()
    outside.announce("WO-2", status="CANCELLED")
    console.sign_in("deliveries")
    console.page.get_by_label("Select the 2 rejected or exhausted").check()
    console.button("Retry 2 deliveries").click()
    said = ["WO-1: Retried. It will be sent", "WO-2: Retried. It will not be sent but skipped"]
    expect(console.outcome.get_by_role("listitem")).to_contain_text(said)
    dev.wait_for_delivery("WO-1", "work-orders", "completed")
    dev.wait_for_delivery("WO-2", "work-orders", "skipped")
