"""A task's page."""

import troubles
from console import task_address
from dev import task_path
from playwright.sync_api import expect

MARKUP = "<script>document.title='taken'</script><img src=x onerror=alert(1)>"


def changes(console):
    return console.panel("Difference").get_by_role("listitem")


def compare(console, before, after):
    for label, name in [("From", before), ("To", after)]:
        choices = console.panel("Difference").get_by_role("combobox", name=label, exact=True)
        choices.select_option(choices.get_by_role("option", name=name).get_attribute("value"))


def test_the_conversation_has_every_message_in_order(console, dev, outside):
    outside.announce("WO-1")
    dev.wait_for_delivery("WO-1", "work-orders", "completed")
    dev.wait_for_operation(dev.write("WO-1", {"status": "PLANNED"}), "confirmed")
    console.sign_in(task_address("WO-1"))
    steps = [
        "Peer to Us: INDICATION 1",
        "Us to Peer: FETCH",
        "Version 1",
        "Us to Backend: work-orders task.created",
        "Backend to Us: Write by erp",
        "Offer 2",
        "Us to Peer: INDICATION 2",
        "Peer to Us: FETCH",
        "Peer to Us: SYNC 2",
        "Us to Peer: FETCH",
        "Write confirmed",
    ]
    expect(console.panel("Conversation").get_by_role("listitem")).to_contain_text(steps)


def test_any_two_versions_are_compared(console, outside):
    first, second, third = ({"id": f"c{n}", "text": f"comment {n}"} for n in [1, 2, 3])
    outside.announce("WO-1", comments=[first, third], crew="north")
    outside.announce("WO-1", comments=[first, second, third])
    outside.announce("WO-1", status="PLANNED")
    console.sign_in(task_address("WO-1"))
    expect(changes(console)).to_have_text(['/status changed"NEW""PLANNED"'])

    console.button("Version 2").click()
    expect(changes(console)).to_have_text(['/comments/1 added{ "id": "c2", "text": "comment 2" }'])
    compare(console, "Version 3", "Version 1")
    expect(changes(console)).to_contain_text(['/status changed"PLANNED""NEW"', "/comments/1 removed"])

    outside.tasks["WO-1"]["crew"] = "south"
    compare(console, "Ours now", "The peer's")
    expect(changes(console)).to_have_text(['/crew changed"north""south"'])


def test_numbers_keep_every_digit(console, dev):
    dev.create("SUB-1", '{"length":1.10,"serial":9007199254740992}', link="subcontractor")
    dev.call("PATCH", task_path("SUB-1", "subcontractor"), '{"serial":9007199254740993}', If_Match="*")
    console.sign_in(task_address("SUB-1", "subcontractor"))
    expect(console.panel("Document")).to_contain_text('"length": 1.10, "serial": 9007199254740993')
    expect(changes(console)).to_have_text(["/serial changed90071992547409929007199254740993"])


def test_markup_from_outside_stays_text(console, dev, outside):
    task_id = "<img src=x> Zoë & 'co'+1"
    outside.failures["orders", task_id] = 422, {"error": MARKUP}
    outside.refusals[task_id] = {"reason": MARKUP, "clarification": MARKUP}
    outside.announce(task_id, status=MARKUP, comments=[{"id": "c1", "text": MARKUP}])
    dev.wait_for_operation(dev.write(task_id, {MARKUP: MARKUP}), "rejected")
    dev.wait_for_delivery(task_id, "work-orders", "rejected")

    console.sign_in()
    expect(console.panel("Needs attention")).to_contain_text(MARKUP)
    console.link("Tasks").click()
    expect(console.page.get_by_role("cell", name=MARKUP)).to_be_visible()
    console.link(task_id).click()
    for panel in ["Status", "Conversation", "Difference", "Document", "Operations", "Deliveries"]:
        expect(console.panel(panel)).to_contain_text(MARKUP)
    expect(console.page.locator("main script, main img")).to_have_count(0)
    expect(console.page).to_have_title(f"{task_id} · equitri")


def test_a_waiting_write_is_cancelled_with_a_key_that_can_only_write(console, dev, outside):
    write = troubles.halted(dev, outside, "WO-1")
    console.sign_in(task_address("WO-1"), key="erp")
    expect(console.button("Release: WO-1")).to_be_disabled()
    console.button(f"Cancel write: {write}").click()
    console.confirm("Cancel write")
    expect(console.panel("Operations")).to_contain_text("cancelled by erp")
    expect(console.panel("Document")).to_contain_text('"status": "NEW"')


def test_a_task_that_was_announced_but_never_fetched_has_a_page(console, dev, outside):
    outside.tasks["WO-1"] = {"status": "NEW"}
    ids = {"orgId": "FIBRECO", "systemId": "NETWORK", "taskId": "WO-1", "updateCount": 1}
    dev.call("POST", "/equitri/network/indication", ids, key="from-peer")
    dev.wait_for_attention("WO-1", "invalid_task")
    console.sign_in(task_address("WO-1"))
    expect(console.panel("Document")).to_contain_text("No version of this task is stored.")
    expect(console.panel("Difference")).to_contain_text("There is no version to compare yet.")

    outside.tasks["WO-1"]["updateCount"] = 1
    console.button("Refresh from peer: WO-1").click()
    console.confirm("Refresh from peer")
    expect(console.panel("Document")).to_contain_text('"status": "NEW"')
    expect(changes(console)).to_have_text(['/status added"NEW"'])


def test_a_long_conversation_is_paged(console, outside):
    for number in range(30):
        outside.announce("WO-1", number=number)
    console.sign_in(task_address("WO-1"))
    expect(console.button("Version 30")).to_be_visible()
    console.panel("Conversation").scroll_into_view_if_needed()
    expect(console.button("Version 30")).to_be_in_viewport()
    expect(console.button("Version 1")).to_have_count(0)
    console.button("Earlier").click()
    expect(console.panel("Conversation")).to_contain_text("work-orders task.created")
    compare(console, "Version 1 ·", "Version 30")
    expect(changes(console)).to_have_text(["/number changed029"])


def test_ours_now_follows_the_task(console, outside):
    outside.announce("WO-1", crew="north")
    console.sign_in(task_address("WO-1"))
    compare(console, "Version 1", "Ours now")
    expect(console.panel("Difference")).to_contain_text("These two are the same.")
    outside.announce("WO-1", crew="south")
    console.reload()
    expect(changes(console)).to_have_text(['/crew changed"north""south"'])


def test_a_write_after_a_refused_one_shows_what_it_changed(console, dev, outside):
    troubles.refused_write(dev, outside, "WO-1")
    dev.call("POST", "/v1/links/network/pause")
    dev.write("WO-1", {"crew": "north"})
    console.sign_in(task_address("WO-1"))
    console.button("Write by erp").first.click()
    expect(changes(console)).to_have_count(2)
    console.button("Write by erp").last.click()
    expect(changes(console)).to_have_text(['/crew added"north"'])


def test_a_write_shows_what_it_changed_although_its_base_is_on_another_page(console, dev, outside):
    outside.announce("WO-1", crew="north")
    dev.call("POST", "/v1/links/network/pause")
    for _ in range(100):
        dev.call("POST", task_path("WO-1") + "/refresh")
    dev.write("WO-1", {"crew": "south"})
    console.sign_in(task_address("WO-1"))
    console.button("Write by erp").click()
    expect(console.button("Version 1")).to_have_count(0)
    expect(changes(console)).to_have_text(['/crew changed"north""south"'])
    console.button("Earlier").click()
    console.button("Version 1").click()
    expect(changes(console)).to_contain_text(['/crew added"north"'])


def test_a_paused_link_is_named_and_what_was_never_announced_is_cancelled(console, dev, outside):
    outside.announce("WO-1")
    dev.call("POST", "/v1/links/network/pause")
    write = dev.write("WO-1", {"status": "PLANNED"})
    dependant = dev.write("WO-1", {"plannedDate": "2027-03-14"}, Depends_On=write)
    console.sign_in(task_address("WO-1"))
    expect(console.panel("Status")).to_contain_text("Why it waits: The link is paused")
    console.button("Resend: WO-1").click()
    expect(console.outcome).to_contain_text("the peer is not called until it is resumed")

    console.button(f"Cancel write: {write}").click()
    expect(console.dialog).to_contain_text("So is 1 write that depends on it.")
    console.confirm("Cancel write")
    for operation in [write, dependant]:
        dev.wait_for_operation(operation, "cancelled")
    assert (dev.status("WO-1")["state"], outside.indications) == ("in_sync", [])


def test_a_confirmed_write_shows_how_the_master_spells_it(console, dev, outside):
    outside.announce("WO-1")
    outside.respellings["planned"] = "2027-03-14T08:00:00Z"
    dev.wait_for_operation(dev.write("WO-1", {"planned": "2027-03-14T09:00:00+01:00"}), "confirmed")
    console.sign_in(task_address("WO-1"))
    expect(console.panel("Operations")).to_contain_text(
        'form of its own:Path/plannedWe wrote"2027-03-14T09:00:00+01:00"The master had then"2027-03-14T08:00:00Z"'
    )


def test_no_base_is_guessed_for_an_entry_that_names_none(console, outside):
    def as_format_1(route):
        page = route.fetch().json()
        route.fulfill(json=page | {"items": [it | {"previousVersion": None, "creates": False} for it in page["items"]]})

    outside.announce("WO-1", crew="north")
    outside.announce("WO-1", crew="south")
    console.page.route("**/history?*", as_format_1)
    console.sign_in(task_address("WO-1"))
    expect(console.panel("Difference")).to_contain_text("The history does not say what this version was made from.")
    compare(console, "Version 1", "Version 2")
    expect(changes(console)).to_have_text(['/crew changed"north""south"'])
