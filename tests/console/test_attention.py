"""What a new operator does from the first page."""

import re
import urllib.error

import pytest
import troubles
from console import task_address
from dev import ORG, task_path, until
from playwright.sync_api import expect


def test_a_refused_write_is_found_and_its_reason_read(console, dev, outside):
    outside.announce("WO-1")
    troubles.refused_write(dev, outside, "WO-2")
    console.sign_in()
    card = console.panel("Needs attention").get_by_role("listitem")
    for text in [f"A change was refused: {troubles.REASON}", troubles.CLARIFICATION, "2027-03-14", "for the desk"]:
        expect(card.get_by_text(text).first).to_be_visible()
    expect(card.get_by_text("was rejected")).to_be_hidden()
    card.get_by_text("Technical details").click()
    expect(card.get_by_text("was rejected")).to_be_visible()

    console.link("WO-2").click()
    for text in ["rejected", troubles.REASON, troubles.CLARIFICATION, '"2027-03-14"', "erp"]:
        expect(console.panel("Operations")).to_contain_text(text)
    expect(console.panel("Conversation")).to_contain_text(f"Peer to Us: SYNC 2{troubles.REASON}")
    expect(console.panel("Difference").get_by_role("insertion")).to_have_text(['"PLANNED"', '"2027-03-14"'])

    console.button("Accept theirs: WO-2").click()
    console.confirm("Accept theirs")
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
    expect(console.outcome).to_contain_text("WO-1: The task gets as many versions again")
    expect(console.panel("Needs attention")).to_have_text("Nothing needs a person.")
    dev.wait_for_operation(write, "confirmed")
    console.open(task_address("WO-1"))
    expect(console.panel("Conversation")).to_contain_text("Release by operator")


def test_a_command_that_comes_too_late_says_why(console, dev, outside):
    troubles.halted(dev, outside, "WO-1")
    console.sign_in()
    console.button("Release: WO-1").click()
    dev.call("POST", "/v1/tasks/network/FIBRECO/WO-1/release")
    console.confirm("Release")
    expect(console.outcome).to_contain_text("somebody has mended or dismissed it already")


def test_the_oldest_trouble_comes_first(console, dev, outside):
    outside.announce("WO-1")
    troubles.unknown_order(dev, outside, "WO-3")
    troubles.refused_write(dev, outside, "WO-1")
    troubles.halted(dev, outside, "WO-2")
    console.sign_in()
    expect(console.panel("Needs attention").get_by_role("listitem")).to_contain_text(["WO-3", "WO-1", "WO-2"])
    expect(console.panel("Links").get_by_role("row", name="network")).to_contain_text("3 tasks")
    expect(console.panel("Targets").get_by_role("row", name="work-orders")).to_contain_text("1 unknown")


def test_a_restore_asks_to_be_settled_and_its_orders_wait_until_then(console, dev, outside):
    dev.stop()
    dev.config.with_name("data").joinpath("backup.txt").touch()
    dev.start()
    outside.announce("WO-1")
    dev.wait_for_delivery("WO-1", "work-orders", "unknown")
    console.sign_in()
    expect(console.panel("The connector")).to_contain_text("The restore has to be settled.")
    assert outside.received == []

    console.button("Settle the restore").click()
    expect(console.dialog).to_contain_text("it is made a second time")
    console.confirm("Settle the restore")

    dev.wait_for_delivery("WO-1", "work-orders", "completed")
    expect(console.panel("The connector")).to_have_count(0)


def test_a_link_is_paused_and_resumed(console, dev, outside):
    outside.announce("WO-1")
    console.sign_in()
    console.button("Pause: network").click()
    console.confirm("Pause")
    expect(console.panel("Links").get_by_role("row", name="network")).to_contain_text("paused")
    assert dev.get("/v1/links")["items"][0]["paused"]

    # The dialog has said that messages and writes are still taken, and wait.
    write = dev.write("WO-1", {"status": "PLANNED"})
    dev.call("POST", "/equitri/network/indication", outside.indication("WO-1"), key="from-peer")
    assert (dev.status("WO-1")["state"], outside.indications) == ("receiving", [])
    expect(console.panel("The connector")).to_contain_text("Paused by operator")
    console.panel("The connector").get_by_role("button", name="Resume: network").click()
    dev.wait_for_operation(write, "confirmed")


def test_a_message_that_could_not_be_read_is_shown_with_its_mend(console, dev, outside):
    outside.announce("WO-1")
    with pytest.raises(urllib.error.HTTPError):
        dev.call("POST", "/equitri/network/notify", outside.indication("WO-1"), key="from-peer")
    console.sign_in()
    row = console.panel("Links").get_by_role("row", name="network")
    expect(row).to_contain_text("Could not read POST /equitri/network/notify")
    expect(row).to_contain_text('set wire.our_paths.indication = "/notify"')


def test_a_wait_that_the_peer_asked_for_can_be_ended(console, dev, outside):
    outside.announce("WO-1")
    outside.announce("WO-2")
    outside.peer_status = 429
    dev.write("WO-1", {"status": "PLANNED"})
    until("the wait", lambda: dev.get("/v1/links")["items"][0]["notBefore"])
    outside.peer_status = None
    write = dev.write("WO-2", {"status": "PLANNED"})
    console.sign_in(task_address("WO-2"))
    expect(console.panel("Status")).to_contain_text("Why it waits: The peer has asked us to wait")
    expect(console.panel("Status")).to_contain_text(re.compile("Next callin [34] h"))
    console.link("Attention").click()
    console.panel("Links").get_by_role("button", name="Resume: network").click()
    expect(console.outcome).to_have_text("network is resumed.")
    dev.wait_for_operation(write, "confirmed")


def test_a_failing_link_shows_its_cause(console, dev):
    dev.create("SUB-1", {"status": "NEW"}, link="subcontractor")
    failure = until("the link to fail", lambda: dev.get("/v1/links")["items"][1]["failure"])
    console.sign_in()
    expect(console.panel("Links").get_by_role("row", name="subcontractor")).to_contain_text(f"failing{failure}")


def test_a_link_that_fails_for_another_cause_shows_that_one(console, dev, outside):
    outside.announce("WO-1")
    console.sign_in()
    for status in [503, 401]:
        outside.peer_status = status
        dev.call("POST", task_path("WO-1") + "/refresh")
        until(f"a {status}", lambda status=status: str(status) in (dev.get("/v1/links")["items"][0]["failure"] or ""))
        console.reload()
        expect(console.panel("Links").get_by_role("row", name="network")).to_contain_text(str(status))


def test_the_card_names_the_write_that_is_still_lost(console, dev, outside):
    first = troubles.refused_write(dev, outside, "WO-1", {"crew": "nobody"})
    second = troubles.refused_write(dev, outside, "WO-1", {"plannedDate": "never"})
    console.sign_in()
    card = console.panel("Needs attention").get_by_role("listitem")
    expect(card).to_contain_text("2 cases")
    console.link("Show each").click()
    card = console.page.locator(".attention")
    expect(card).to_contain_text([first, second])

    dev.wait_for_operation(dev.write("WO-1", {"plannedDate": "2027-03-15"}), "confirmed")
    console.reload()
    expect(card).to_have_count(1)
    expect(card).to_contain_text(f"The write {first} to /crew was rejected")


def test_dismissing_clears_only_the_refusal_that_was_shown(console, dev, outside):
    first = troubles.refused_write(dev, outside, "WO-1", {"crew": "nobody"})
    console.sign_in()
    console.button("Accept theirs: WO-1").click()
    second = troubles.refused_write(dev, outside, "WO-1", {"plannedDate": "never"})
    console.confirm("Accept theirs")
    card = console.panel("Needs attention").get_by_role("listitem")
    expect(card).to_contain_text(second)
    expect(card).not_to_contain_text(first)


def test_dismissing_is_refused_if_all_that_the_card_says_is_new(console, dev, outside):
    outside.announce("WO-1")
    dev.write("WO-1", {"crew": "north"}, X_Gridsz_Test="TRUE")
    console.sign_in()
    console.button("Dismiss: WO-1").click()
    second = dev.write("WO-1", {"crew": "south"}, X_Gridsz_Test="TRUE")
    console.confirm("Dismiss")
    expect(console.outcome).to_contain_text("has changed since you saw it")
    expect(console.panel("Needs attention")).to_contain_text(second)


def test_a_halted_task_cannot_be_dismissed_out_of_sight(console, dev, outside):
    troubles.halted(dev, outside, "WO-1")
    assert "stays" in dev.call("POST", task_path("WO-1") + "/dismiss", {"code": "loop_limit"})["effect"]
    console.sign_in()
    expect(console.button("Release: WO-1")).to_be_visible()
    expect(console.button("Dismiss: WO-1")).to_have_count(0)


def test_a_dismissed_silence_asks_again_and_its_write_can_be_cancelled(console, dev, outside):
    outside.announce("WO-1")
    outside.ignored.add("WO-1")
    write = dev.write("WO-1", {"status": "PLANNED"})
    until("an INDICATION", lambda: outside.indications)
    console.sign_in(task_address("WO-1"))
    expect(console.panel("Operations")).to_contain_text("pending")
    expect(console.button(f"Cancel write: {write}")).to_have_count(0)

    dev.wait_for_attention("WO-1", "unanswered")
    console.reload()
    console.button("Dismiss: WO-1").click()
    expect(console.dialog).to_contain_text("It returns with the next INDICATION")
    console.confirm("Dismiss")
    expect(console.panel("Status")).to_contain_text("Why it waits: We have announced our version")
    dev.wait_for_attention("WO-1", "unanswered")
    console.button(f"Cancel write: {write}").click()
    console.confirm("Cancel write")
    dev.wait_for_operation(write, "cancelled")


def test_a_followers_objection_is_shown_and_no_command_that_a_master_refuses(console, dev):
    dev.create("SUB-1", {"status": "NEW"}, link="subcontractor")
    console.sign_in(task_address("SUB-1", "subcontractor"))
    expect(console.panel("Operations")).to_contain_text("pending")
    expect(console.button("Resend: SUB-1")).to_be_visible()
    expect(console.page.get_by_role("button", name=re.compile("Cancel|Refresh|Release"))).to_have_count(0)

    sync = {"updateCount": 1, "reason": troubles.REASON, "clarification": troubles.CLARIFICATION}
    dev.call("PUT", f"/equitri/subcontractor/{ORG}/tasks/SUB-1", sync, key="from-subcontractor")
    until("the write to end", lambda: dev.status("SUB-1", "subcontractor")["pendingOperations"] == 0)
    console.reload()
    expect(console.panel("Operations")).to_contain_text(f"confirmedThe follower objected: {troubles.REASON}")
    console.link("Attention").click()
    expect(console.panel("Needs attention")).to_contain_text(troubles.CLARIFICATION)


def test_resending_asks_first_once_it_would_overwrite_the_peer(console, dev, outside):
    outside.announce("WO-1", updateCount=5, crew="north")
    console.sign_in(task_address("WO-1"))
    expect(console.button("Resend: WO-1")).to_be_visible()
    outside.tasks["WO-1"] |= {"updateCount": 3, "crew": "south"}
    dev.call("POST", "/equitri/network/indication", outside.indication("WO-1"), key="from-peer")
    dev.wait_for_attention("WO-1", "peer_behind")
    console.button("Resend: WO-1").click()
    expect(console.dialog).to_contain_text("What the peer has changed since it went back is lost.")
    console.confirm("Back")

    console.open("tasks?attention=peer_behind")
    expect(console.link("WO-1")).to_be_visible()
    console.link("Attention").click()
    expect(console.panel("Needs attention").get_by_role("button")).to_have_text(["Refresh from peer", "Resend"])
    console.button("Refresh from peer: WO-1").click()
    console.confirm("Refresh from peer")
    dev.wait_for_attention("WO-1")
    assert dev.get(task_path("WO-1"))["crew"] == "south"


def test_a_write_that_the_master_never_showed_is_checked_by_a_refresh(console, dev, outside):
    dev.restart_with('timeout = "25s"', 'timeout = "25s"\nread_back_patience = "1s"')
    outside.announce("WO-1")
    outside.hidden.add("WO-1")
    write = dev.write("WO-1", {"status": "PLANNED"})
    dev.wait_for_attention("WO-1", "unverified")
    console.sign_in(task_address("WO-1"))
    expect(console.panel("Operations").get_by_role("row", name=write)).to_contain_text("By a SYNC alone")
    outside.hidden.clear()
    console.panel("Status").get_by_role("listitem").get_by_role("button", name="Refresh from peer").click()
    console.confirm("Refresh from peer")
    dev.wait_for_attention("WO-1")
