"""One scenario for each real program, joined by its built-in profile. Only addresses and waits are changed."""

import random
import threading

import pytest
from waiting import until

METER, CABLE = (random.Random(seed).randbytes(200_000) for seed in [1, 2])


def joined(connector, task_id, **fields):
    connector.peer_creates(task_id, **fields)
    return connector.wait_for_record(task_id)


def test_the_doctor_and_a_trial_find_nothing_wrong(connector):
    assert "FAIL" not in connector.run("doctor", "equitri.toml").stdout
    trial = connector.run("backends", "try", "erp", "--config", "equitri.toml", "--yes")
    print(trial.stdout)
    assert trial.returncode == 0, trial.stderr
    for finding in ["finds the record by our key", "ours is added", "ours is downloaded whole"]:
        assert finding in trial.stdout


def test_a_task_becomes_one_record_although_the_answer_is_lost(connector, line, program):
    line.lose_answer("12, lost")
    number = joined(connector, "lost", remark="Do not drill:\nthe wall holds asbestos")

    assert (line.instead_of_answer, program.titles().count("Glasvezelstraat 12, lost")) == ({}, 1)
    assert program.record(number)["text"].splitlines() == [
        "Do not drill:",
        "the wall holds asbestos",
        "",
        "[equitri:ORG-lost]",
    ]
    assert connector.call("GET", "tasks/contractor/ORG/lost/operations")["items"] == []
    assert connector.attention("lost") == []


def test_fields_flow_both_ways(connector, program):
    number = joined(connector, "both", planned="2031-03-04T14:00:00+01:00", remark="Ring twice")
    assert program.record(number)["day"] == "2031-03-04"

    program.edit(number, day="2031-03-06")
    until("the planner's day", lambda: connector.peers_copy("both")["planned"] == "2031-03-06T14:00:00+01:00")

    connector.peer_sets("both", planned=None, remark=None)
    until("the day to go", lambda: not program.record(number)["day"])
    connector.wait_for_record("both")
    assert (program.record(number)["text"], connector.attention("both")) == ("[equitri:ORG-both]", [])


def test_comments_and_files_go_each_way_once_although_answers_are_lost(connector, line, program):
    number = joined(connector, "members")
    line.lose_answer("Mind the dog")
    line.lose_answer("meter.jpg")
    connector.peer_says("members", "Mind the dog")
    connector.peer_attaches("members", "meter.jpg", METER)
    until("the peer's photo", lambda: program.files(number))

    private = ["A slow payer"] if program.has_private_comments else []
    for text in private:
        program.comment(number, text, private=True)
    program.comment(number, "Mind the dog")
    program.attach(number, "cable.jpg", CABLE)
    until("the planner's photo", lambda: len(connector.peers_files("members")) == 2)

    connector.peer_sets("members", status="CANCELLED", comments=[{"id": "last", "text": "The customer has moved"}])
    connector.wait_for_record("members", "closed")
    said = ["Mind the dog", "Mind the dog", "The customer has moved"]
    assert (connector.peers_comments("members"), program.comments(number)) == (said, [said[0], *private, *said[1:]])
    assert connector.peers_files("members") == program.files(number) == [("cable.jpg", CABLE), ("meter.jpg", METER)]
    assert (program.record(number)["status"], connector.attention("members")) == ("CANCELLED", [])
    assert line.instead_of_answer == {}


def test_a_status_that_the_master_refuses_is_put_right_and_the_planner_reads_why(connector, program):
    number = joined(connector, "refused")
    program.comment(number, "All done")
    program.edit(number, status="DELIVERED", day="2031-03-06")

    until("the note", lambda: "/result is required" in program.comments(number)[-1])
    connector.wait_for_record("refused")
    assert (program.record(number)["status"], len(program.comments(number))) == ("NEW", 2)
    assert (connector.peers_copy("refused")["planned"], connector.peers_comments("refused")) == (
        "2031-03-06",
        ["All done"],
    )
    assert [attention["code"] for attention in connector.attention("refused")] == ["refused"]


def test_a_planner_starts_a_task(connector, program):
    until("the poll to look for new tasks", lambda: connector.call("GET", "backends")["items"][0]["newTasksSince"])
    program.create("A plain record")
    number = program.create("Fault at the Dam")
    program.comment(number, "No light")

    task_id = f"erp-{number}"
    until("the comment", lambda: connector.peers_comments(task_id) == ["No light"])
    assert (connector.wait_for_record(task_id), program.record(number)["text"]) == (number, f"[equitri:ORG-{task_id}]")
    connector.peer_sets(task_id, address="Fault at Dam 1")
    until("the peer's address", lambda: program.record(number)["title"] == "Fault at Dam 1")
    assert [task["taskId"] for task in connector.call("GET", "tasks?link=hub")["items"]] == [task_id]
    assert len([title for title in program.titles() if title.startswith("Fault")]) == 1


def test_an_outage_loses_nothing(connector, line, program):
    number = joined(connector, "outage")
    line.is_down = True
    program.edit(number, day="2031-03-06")
    connector.peer_sets("outage", address="Glasvezelstraat 14")
    connector.peer_creates("during")
    until(
        "the poll to fail",
        lambda: line.refused > 3 and connector.call("GET", "backends")["items"][0]["poll"] == "failing",
    )
    line.is_down = False

    until("the planner's day", lambda: connector.peers_copy("outage").get("planned") == "2031-03-06")
    until("the peer's address", lambda: program.record(number)["title"] == "Glasvezelstraat 14")
    connector.wait_for_record("during")
    assert (program.titles().count("Glasvezelstraat 12, during"), connector.attention("outage")) == (1, [])


def test_a_kill_between_a_request_and_its_answer_loses_and_doubles_nothing(connector, line, program):
    def kill_at(text, act):
        killed = threading.Event()
        line.lose_answer(text, lambda: (connector.kill(), killed.set()))
        act()
        until("the kill", killed.is_set)

    kill_at("12, killed", lambda: connector.peer_creates("killed"))
    connector.start()
    number = connector.wait_for_record("killed")

    kill_at("Mind the dog", lambda: connector.peer_says("killed", "Mind the dog"))
    # A webhook for these finds nobody, and is not repeated.
    program.edit(number, day="2031-03-06")
    program.comment(number, "Called ahead")
    connector.start()

    until("the planner's comment", lambda: len(connector.peers_comments("killed")) > 1)
    until("the planner's day", lambda: connector.peers_copy("killed").get("planned") == "2031-03-06")
    connector.wait_for_record("killed")
    assert connector.peers_comments("killed") == program.comments(number) == ["Mind the dog", "Called ahead"]
    assert connector.attention("killed") == []
    assert program.titles().count("Glasvezelstraat 12, killed") == 1


@pytest.mark.parametrize("program", ["redmine"], indirect=True)
def test_a_cancellation_that_is_ignored_is_reported(connector, program):
    number = joined(connector, "ignored")
    subtask = program.create("Dig", parent_issue_id=number)
    connector.peer_sets("ignored", status="CANCELLED")

    [attention] = until("attention", lambda: connector.attention("ignored"))
    assert (attention["code"], connector.peers_copy("ignored")["status"]) == ("out_of_step", "CANCELLED")
    assert "the backend did not take CANCELLED" in attention["message"]

    program.edit(subtask, status="CANCELLED")
    assert connector.run("tasks", "resolve", "contractor/ORG/ignored", "erp", "--keep", "task").returncode == 0
    until("the cancellation", lambda: program.record(number)["status"] == "CANCELLED")
    assert connector.attention("ignored") == []


@pytest.mark.parametrize("program", ["gitea"], indirect=True)
def test_an_edited_comment_and_a_file_in_a_comment_arrive(connector, program):
    number = joined(connector, "edited")
    comment = program.comment(number, "At nine")
    until("the comment", lambda: connector.peers_comments("edited"))
    program.call("PATCH", f"/repos/planner/orders/issues/comments/{comment}", body="At ten")
    program.attach(f"comments/{comment}", "cable.jpg", CABLE)

    until("the file", lambda: connector.peers_files("edited") == [("cable.jpg", CABLE)])
    assert connector.peers_comments("edited") == ["At nine", "(edited) At ten"]
    assert connector.call("GET", "sources/erp/messages?state=applied")["items"]
