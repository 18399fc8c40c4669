"""Lists that are empty, filtered and long."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import troubles
from dev import until
from playwright.sync_api import expect

MANY = int(os.environ.get("CONSOLE_TASKS", 1100))


def task_ids(console):
    return console.page.locator("td[data-column=Task] a")


def test_empty_lists_say_so(console):
    console.sign_in()
    main = console.page.get_by_role("main")
    expect(main).to_contain_text("Nothing needs a person.")
    console.link("Tasks").click()
    expect(main).to_contain_text("There are no tasks yet.")
    console.page.get_by_label("Search").fill("WO")
    expect(main).to_contain_text("No task fits these filters.")
    console.link("Deliveries").click()
    expect(main).to_contain_text("Nothing has been sent to the backend.")


def test_filters_narrow_the_tasks_and_are_kept_in_the_address(console, dev, outside):
    page = console.page
    troubles.halted(dev, outside, "WO-1")
    troubles.refused_write(dev, outside, "WO-2")
    dev.create("SUB-1", {"status": "NEW"}, link="subcontractor")
    console.sign_in("tasks")
    for label, value, found in [
        ("State", "halted", "WO-1"),
        ("Attention", "refused", "WO-2"),
        ("Link", "subcontractor", "SUB-1"),
    ]:
        choices = page.get_by_role("combobox", name=label)
        choices.select_option(value)
        expect(task_ids(console)).to_have_text([found])
        choices.select_option("")
        expect(task_ids(console)).to_have_count(3)

    page.get_by_label("Changed since").fill("2999-01-01")
    expect(task_ids(console)).to_have_count(0)
    page.get_by_label("Changed since").fill("")
    page.get_by_label("Search").fill(" wo-")
    expect(task_ids(console)).to_have_text(["WO-2", "WO-1"])
    page.reload()
    expect(task_ids(console)).to_have_text(["WO-2", "WO-1"])


def test_very_many_tasks_cost_one_request_for_each_page(console, dev):
    page = console.page
    dev.call("POST", "/v1/links/subcontractor/pause")
    dev.create("OLDEST", {"status": "NEW"}, link="subcontractor")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: dev.create(f"SUB-{number}", {"status": "NEW"}, "subcontractor"), range(1, MANY)))
    console.sign_in()
    expect(console.panel("Links").get_by_role("row", name="subcontractor")).to_contain_text("1,000+")

    # With the page's clock stopped, it asks for nothing by itself.
    page.clock.install()
    page.reload()
    expect(console.panel("Needs attention")).to_have_text("Nothing needs a person.")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 10)
    requests = []
    page.on("request", lambda request: "order=newest" in request.url and requests.append(request.url))
    console.link("Tasks").click()
    expect(task_ids(console)).to_have_count(50)
    first = task_ids(console).all_text_contents()
    console.button("Next").click()
    expect(page.get_by_text("Page 2")).to_be_visible()
    second = task_ids(console).all_text_contents()
    assert (len(set(first + second)), len(requests)) == (100, 2)

    console.link(second[0]).click()
    expect(console.panel("Conversation")).to_be_visible()
    page.go_back()
    expect(task_ids(console)).to_have_text(second)
    page.get_by_label("Search").fill("oldest")
    page.keyboard.press("Enter")
    expect(task_ids(console)).to_have_text(["OLDEST"])


def many_tasks(dev, count):
    dev.call("POST", "/v1/links/subcontractor/pause")
    for number in range(count):
        dev.create(f"SUB-{number}", {"status": "NEW"}, "subcontractor")


def test_an_address_that_is_passed_on_gives_the_same_page(console, dev, outside):
    page = console.page
    outside.announce("WO-1")
    many_tasks(dev, 55)
    console.sign_in("tasks")
    page.get_by_role("combobox", name="Link").select_option("subcontractor")
    expect(page).to_have_url(re.compile("link=subcontractor"))
    console.wait_until_loaded()
    console.button("Next").click()
    expect(task_ids(console)).to_have_count(5)
    address, second = page.url, task_ids(console).all_text_contents()

    page.goto("about:blank")
    page.goto(address)
    expect(task_ids(console)).to_have_text(second)
    expect(page.get_by_text("Page 2")).to_be_visible()
    console.button("Previous").click()
    expect(task_ids(console)).to_have_count(50)


def test_a_mistake_in_an_address_is_named(console, outside):
    outside.announce("WO-1")
    console.sign_in()
    for section, mistake in [
        ("tasks", "state=haltd"),
        ("tasks", "stat=halted"),
        ("tasks", "link=netwerk"),
        ("tasks", "changedSince=2027-02-30"),
        ("tasks", "page=two"),
        ("deliveries", "target=orders"),
    ]:
        console.open(f"{section}?{mistake}")
        expect(console.page.get_by_role("main").get_by_role("alert")).to_contain_text(f"cannot use “{mistake}”")
    console.open("tasks?page=2.nonsense")
    expect(console.page.get_by_role("main")).to_contain_text("a page that this list does not have")


def test_the_caption_says_in_which_order_the_tasks_are(console, dev, outside):
    troubles.refused_write(dev, outside, "WO-1")
    troubles.refused_write(dev, outside, "WO-2")
    outside.announce("WO-1", crew="north")
    console.sign_in()
    for query, caption, order in [
        ("", "The latest to change comes first.", ["WO-1", "WO-2"]),
        ("?attention=true", "The latest to need a person comes first.", ["WO-2", "WO-1"]),
    ]:
        console.open(f"tasks{query}")
        expect(console.page.get_by_text(caption)).to_be_visible()
        expect(task_ids(console)).to_have_text(order)


def test_the_caption_says_in_which_order_the_deliveries_are(console, dev, outside):
    first = troubles.rejected_notice(dev, outside, "WO-1")
    troubles.rejected_notice(dev, outside, "WO-2")
    dev.call("POST", f"/v1/deliveries/{first['id']}/retry")
    until("the retry to fail", lambda: dev.get(f"/v1/deliveries/{first['id']}")["needsPerson"])
    console.sign_in("deliveries?state=rejected")
    expect(console.page.get_by_text("The latest to be created comes first.")).to_be_visible()
    expect(task_ids(console)).to_have_text(["WO-2", "WO-1"])
    console.page.get_by_label("Task", exact=True).fill("WO-1")
    expect(console.page.get_by_text("By target, and for each")).to_be_visible()


def test_back_returns_to_the_same_place_in_a_long_list(console, dev):
    page = console.page
    many_tasks(dev, 50)
    console.sign_in("tasks")
    console.link("SUB-2").scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    assert top > 500
    console.link("SUB-2").click()
    expect(console.panel("Conversation")).to_be_visible()
    page.go_back()
    expect(console.link("SUB-2")).to_be_focused()
    assert page.evaluate("scrollY") == top
