"""Each kind of fault beside another on one task, as two operators meet it; and the cards that an outage leaves."""

from concurrent.futures import ThreadPoolExecutor

import faults
import pytest
import troubles
from console import console_at, task_address
from dev import ORG, PATIENCE_SECONDS, task_path, until
from faults import TASK
from playwright.sync_api import expect

FAULTS = [
    (faults.refused, "A change was refused", "Write ours again"),
    (faults.overruled, "A change did not hold", "Accept theirs"),
    (faults.loop_limit, "changed so often", "Release"),
    (faults.mismatch, "marked as a test", "Dismiss"),
    (faults.unanswered, "has not confirmed our change", "Dismiss"),
    (faults.fetch_failing, "cannot be read", "Dismiss"),
    (faults.invalid_task, "agreed rules", "Refresh from peer"),
    (faults.unverified, "does not show it", "Dismiss"),
    (faults.peer_behind, "older version", "Refresh from peer"),
    (faults.unknown_order, "Nobody knows whether", "It arrived"),
    (faults.file_failed, "did not arrive", "Dismiss"),
    (faults.source_failed, "could not be put in the task", "Skip"),
    (faults.out_of_step, "work order in erp differ", "Keep the work order's"),
]


def summaries(dev):
    return [item["loss"]["summary"] for item in dev.get("/v1/losses")["items"]]


def mend_and_come_late(browser, first, dev, words, label, neighbour):
    """Both operators open the dialog. The first mends the fault, and the second is told so."""
    until("both faults", lambda: all(any(it in summary for summary in summaries(dev)) for it in [words, neighbour]))
    with console_at(browser, dev.url, PATIENCE_SECONDS) as second:
        first.sign_in()
        second.sign_in(task_address(TASK), key="kim")
        for console in [first, second]:
            expect(console.page.locator(".attention")).to_have_count(2)
            console.page.locator(".attention", has_text=words).get_by_role("button", name=label).click()
        first.dialog.get_by_label("Note").fill("agreed by phone")
        first.confirm(label)
        until("the fault to end", lambda: not any(words in summary for summary in summaries(dev)))
        second.confirm(label)
        expect(second.outcome).to_contain_text("somebody has mended or dismissed it already")
        for console in [first, second]:
            console.reload()
            expect(console.page.locator(".attention")).to_contain_text([neighbour])
            expect(console.page.locator(".attention")).to_have_count(1)
        expect(second.panel("Conversation")).to_contain_text("agreed by phone")


@pytest.mark.parametrize(("cause", "words", "label"), FAULTS, ids=[fault[0].__name__ for fault in FAULTS])
def test_a_fault_is_mended_once_and_its_neighbour_stays(browser, console, dev, outside, cause, words, label):
    troubles.rejected_notice(dev, outside, TASK)
    cause(dev, outside)
    mend_and_come_late(browser, console, dev, words, label, "planning has refused a notice")


def test_a_reopened_task_is_dismissed_and_its_unknown_order_stays(browser, console, dev, outside):
    troubles.unknown_order(dev, outside, TASK)
    dev.call("DELETE", task_path(TASK) + "?force=true")
    outside.announce(TASK)
    mend_and_come_late(browser, console, dev, "has opened it again", "Dismiss", "Nobody knows whether")


def test_two_hundred_cards_bring_two_messages_at_most_and_are_cleared_in_a_few_actions(console, dev, outside):
    ids = [f"WO-{number}" for number in range(200)]
    dev.restart_with(
        "[api.keys]\n", f'[alerts.desk]\nformat = "slack"\nurl = "{outside.url}/chat"\nevery = "15s"\n[api.keys]\n'
    )
    dev.call("POST", "/v1/targets/planning/pause")
    outside.failures |= {("planning", task_id): (401, None) for task_id in ids[4:]}
    outside.failures |= {("orders", task_id): (500, None) for task_id in ids[:4]}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda task_id: (outside.announce(task_id), outside.announce(task_id, crew="north")), ids[4:]))
    for task_id in ids[:4]:
        outside.announce(task_id)
    dev.call("POST", "/v1/targets/planning/resume")

    # A target that keeps failing is held, and an operator who hopes for the best resumes it.
    def all_have_failed():
        dev.call("POST", "/v1/targets/planning/resume")
        return dev.get("/v1/losses/groups")["tasks"] == 200

    until("200 cards", all_have_failed)
    until("a message", lambda: outside.chat)
    outside.failures.clear()
    console.sign_in()
    expect(console.page.locator(".trouble, .attention").first).to_have_class("trouble")
    assert len(outside.chat) <= 2 and "/console" in outside.chat[0]

    console.button("Retry: 196 cases").click()
    console.confirm("Retry")
    console.button("Enter order numbers: 4 cases").click()
    console.dialog.get_by_label("Orders").fill(f"{ORG}-WO-0\tORD-1\nWO-1\tORD-2\nW0-2\tORD-3")
    console.confirm("Enter order numbers")
    expect(console.page.get_by_text("Row 3 has W0-2, for which no order is in doubt.")).to_be_visible()
    console.button("It did not arrive: 2 cases").click()
    console.dialog.get_by_label("I have looked").check()
    console.confirm("It did not arrive")
    until("no card", lambda: not summaries(dev))
    assert [outside.received.count(("orders", task_id)) for task_id in ids[:4]] == [1, 1, 2, 2]
