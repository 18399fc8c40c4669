"""A real Redmine, joined by examples/redmine/equitri.toml alone."""

import threading

from waiting import until

NEW, IN_PROGRESS, FEEDBACK, REJECTED = 1, 2, 4, 6


def joined(connector, task_id, **fields):
    connector.peer_creates(task_id, **fields)
    connector.wait_until_in_step(task_id)


def test_the_doctor_and_a_trial_find_nothing_wrong(connector):
    assert "FAIL" not in connector.run("doctor", "equitri.toml").stdout
    trial = connector.run("backends", "try", "redmine")
    assert trial.returncode == 0, trial.stdout + trial.stderr
    assert "finds the record by our key" in trial.stdout


def test_a_task_becomes_one_ticket_although_the_answer_is_lost(connector, line, redmine):
    line.instead_of_answer["POST"] = lambda: None
    joined(connector, "lost", remark="Do not drill:\nthe wall holds asbestos")

    assert line.instead_of_answer == {}
    [ticket] = redmine.tickets("lost")
    assert ticket["description"] == "Do not drill:\r\nthe wall holds asbestos"
    assert connector.call("GET", "tasks/contractor/ORG/lost/operations")["items"] == []
    assert connector.attention("lost") == []


def test_status_and_date_flow_both_ways(connector, redmine):
    joined(connector, "both", planned="2031-03-04T14:00:00+01:00")
    assert redmine.ticket("both")["due_date"] == "2031-03-04"

    redmine.edit("both", status_id=IN_PROGRESS, due_date="2031-03-06")
    until("the planner's status", lambda: connector.peers_copy("both")["status"] == "PLANNED")
    assert connector.peers_copy("both")["planned"] == "2031-03-06T14:00:00+01:00"

    connector.peer_sets("both", status="NEW", planned="2031-03-09T09:00:00+01:00")
    until("the peer's status", lambda: redmine.ticket("both")["status"]["id"] == NEW)
    assert redmine.ticket("both")["due_date"] == "2031-03-09"
    connector.wait_until_in_step("both")
    assert connector.attention("both") == []


def test_a_status_that_the_master_refuses_is_put_right(connector, redmine):
    joined(connector, "refused")
    redmine.edit("refused", status_id=FEEDBACK, due_date="2031-03-06")

    until("the status to be put right", lambda: redmine.ticket("refused")["status"]["id"] == NEW)
    until("the date", lambda: connector.peers_copy("refused").get("planned") == "2031-03-06")
    assert [attention["code"] for attention in connector.attention("refused")] == ["refused"]


def test_a_cancellation_that_redmine_ignores_is_reported(connector, redmine):
    joined(connector, "ignored")
    subtask = {"project_id": "fibre", "subject": "Dig", "parent_issue_id": redmine.ticket("ignored")["id"]}
    subtask = redmine.call("POST", "/issues.json", subtask)["issue"]
    connector.peer_sets("ignored", status="CANCELLED")

    [attention] = until("attention", lambda: connector.attention("ignored"))
    assert attention["code"] == "out_of_step"
    assert "the backend did not take CANCELLED" in attention["message"]
    assert connector.peers_copy("ignored")["status"] == "CANCELLED"

    redmine.call("PUT", f"/issues/{subtask['id']}.json", {"status_id": REJECTED})
    assert connector.run("tasks", "resolve", "contractor/ORG/ignored", "redmine", "--keep", "task").returncode == 0
    until("the cancellation", lambda: redmine.ticket("ignored")["status"]["id"] == REJECTED)
    assert connector.attention("ignored") == []


def test_an_outage_loses_nothing(connector, line, redmine):
    joined(connector, "outage")
    line.is_down = True
    redmine.edit("outage", due_date="2031-03-06")
    connector.peer_sets("outage", address="Glasvezelstraat 14")
    connector.peer_creates("during")
    until("a read to fail", lambda: any(path.startswith("/issues/") for path in line.refused))
    until("the poll to fail", lambda: connector.call("GET", "backends")["items"][0]["poll"] == "failing")
    line.is_down = False

    until("the planner's date", lambda: connector.peers_copy("outage").get("planned") == "2031-03-06")
    until("the peer's address", lambda: redmine.ticket("outage")["subject"] == "Glasvezelstraat 14")
    connector.wait_until_in_step("during")
    assert (len(redmine.tickets("during")), connector.attention("outage")) == (1, [])


def test_a_kill_between_a_request_and_its_answer_loses_and_doubles_nothing(connector, line, redmine):
    def kill_at(method, act):
        killed = threading.Event()
        line.instead_of_answer[method] = lambda: (connector.kill(), killed.set())
        act()
        until("the kill", killed.is_set)

    kill_at("POST", lambda: connector.peer_creates("killed"))
    connector.start()
    connector.wait_until_in_step("killed")

    kill_at("PUT", lambda: connector.peer_sets("killed", address="Glasvezelstraat 14"))
    redmine.edit("killed", status_id=IN_PROGRESS)
    connector.start()

    until("the planner's status", lambda: connector.peers_copy("killed")["status"] == "PLANNED")
    [ticket] = redmine.tickets("killed")
    assert (ticket["subject"], connector.attention("killed")) == ("Glasvezelstraat 14", [])
