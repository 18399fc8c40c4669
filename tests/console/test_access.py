"""Keys, addresses, and a server that fails."""

import pytest
import troubles
from console import task_address
from dev import until
from playwright.sync_api import expect


@pytest.mark.parametrize(
    ("key", "message"),
    [("wrong", "does not accept this key"), ("from-peer", "does not accept this key"), ("sleutel€", "is no key")],
)
def test_a_wrong_key_is_named_and_the_right_one_then_works(console, key, message):
    console.open("tasks")
    console.enter_key(key)
    expect(console.page.locator("form").get_by_role("alert")).to_contain_text(message)
    console.enter_key("  operator ")
    expect(console.page.get_by_role("heading", level=1)).to_have_text("Tasks")


def test_a_key_lasts_through_a_reload_and_not_past_signing_out(console):
    console.sign_in()
    console.page.reload()
    console.button("Sign out").click()
    assert console.page.evaluate("[sessionStorage.length, localStorage.length, document.cookie]") == [0, 0, ""]
    console.page.reload()
    expect(console.button("Sign in")).to_be_visible()


def test_back_shows_nothing_after_signing_out(console, outside):
    page = console.page
    outside.announce("WO-1")
    console.sign_in("tasks")
    expect(console.link("WO-1")).to_be_visible()
    page.evaluate("window.wasKept = true")
    page.goto(f"{console.url}/console?again")
    console.button("Sign out").click()

    # Playwright loses track of a page that comes from the back-forward cache, so the browser is asked directly.
    browser = page.context.new_cdp_session(page)
    page.evaluate("history.back()")
    probe = {"expression": "window.wasKept && document.body.innerText"}

    def shown():
        return browser.send("Runtime.evaluate", probe)["result"].get("value") or ""

    until("the kept page to ask for a key", lambda: "API key" in shown())
    assert "WO-1" not in shown()


def test_no_message_outlives_signing_out(console, dev, outside):
    outside.announce("WO-1")
    console.sign_in(task_address("WO-1"))
    held = []
    console.page.route("**/resend", lambda route: route.fulfill(status=502))
    console.button("Resend: WO-1").click()
    expect(console.outcome).to_contain_text("That failed.")
    console.page.route("**/resend", lambda route: held.append(route))
    with console.page.expect_request("**/resend"):
        console.button("Resend: WO-1").click()
    console.button("Sign out").click()
    expect(console.outcome).to_be_empty()

    with console.page.expect_request_finished():
        held[0].continue_()
    console.enter_key("reader")
    expect(console.panel("Conversation")).to_contain_text("Resend by operator")
    assert console.outcome.text_content() == ""


def test_a_key_that_is_withdrawn_ends_the_session(console, dev):
    console.sign_in()
    console.wait_until_loaded()
    dev.restart_with("plain:operator", "plain:rotated")
    console.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(console.page.locator("form").get_by_role("alert")).to_contain_text("does not accept this key")


def test_a_key_that_can_only_read_sees_all_and_changes_nothing(console, dev, outside):
    write = troubles.halted(dev, outside, "WO-1")
    troubles.rejected_notice(dev, outside, "WO-2")
    console.sign_in(key="reader")
    expect(console.page.get_by_role("main")).to_contain_text("This key has read access.")
    pages = {
        "": ["Release: WO-1", "Dismiss: WO-2", "Pause: network", "Retry all: planning"],
        "deliveries": ["Retry: planning for WO-2", "Resolve: planning for WO-2"],
        task_address("WO-1"): ["Refresh from peer: WO-1", f"Cancel write: {write}"],
    }
    for address, buttons in pages.items():
        console.open(address)
        for name in buttons:
            expect(console.button(name)).to_be_disabled()
        expect(console.page.get_by_role("checkbox")).to_have_count(0)


def test_a_server_that_is_down_is_named_and_its_return_is_noticed(console, dev, outside):
    page = console.page
    troubles.halted(dev, outside, "WO-1")
    console.sign_in()
    console.wait_until_loaded()
    dev.stop()

    console.reload()
    expect(page.get_by_role("alert")).to_contain_text("What you see may be out of date. The server at 127.0.0.1")
    console.button("Release: WO-1").click()
    console.dialog.get_by_role("button", name="Release").click()
    expect(console.dialog.get_by_role("alert")).to_contain_text("It may still have taken the request")
    console.confirm("Back")
    console.link("Tasks").click()
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("does not answer")
    expect(console.button("Try again")).to_be_visible()

    dev.start()
    console.reload()
    expect(console.link("WO-1")).to_be_visible()
    expect(page.get_by_text("out of date")).to_have_count(0)


def test_a_server_that_is_down_is_not_taken_for_a_wrong_key(console, dev):
    console.open()
    expect(console.button("Sign in")).to_be_visible()
    dev.stop()
    console.enter_key("operator")
    expect(console.page.locator("form").get_by_role("alert")).to_contain_text("does not answer")


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (502, "<h1>Bad Gateway</h1>", "The answer (HTTP 502) did not come from the connector."),
        (200, "<h1>Sign in to the Wi-Fi</h1>", "The answer (HTTP 200) did not come from the connector."),
        (429, '{"message":"Too Many Requests"}', "The answer (HTTP 429) did not come from the connector."),
    ],
)
def test_an_answer_from_something_on_the_way_is_named(console, status, body, message):
    console.page.route("**/v1/tasks?*", lambda route: route.fulfill(status=status, body=body))
    console.sign_in("tasks")
    expect(console.page.get_by_role("main").get_by_role("alert")).to_contain_text(message)


def test_a_wrong_address_gives_one_message(console):
    console.sign_in()
    messages = {
        "nowhere": "No such page",
        task_address("WO-404"): "no such task",
        "tasks/%E0/x/y": "No such page",
        task_address("WO-1", "elsewhere"): "link",
        "tasks/network/%2E%2E/links": "No such page",
        "deliveries/dlv_0": "no such delivery",
    }
    for address, message in messages.items():
        console.open(address)
        expect(console.page.get_by_role("main")).to_contain_text(message)
        expect(console.panel("Conversation")).to_have_count(0)


def test_it_works_behind_a_stage(console, dev, outside):
    """Any request that leaves the prefix is among the console's faults."""
    outside.announce("WO-1")
    console.url = f"{dev.url}/live"

    def as_the_gateway(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace("/live/", "/", 1), max_redirects=0))

    console.page.route("**/live/**", as_the_gateway)
    console.sign_in("tasks")
    console.link("WO-1").click()
    expect(console.panel("Document")).to_contain_text("FTTH_CONNECT")
    console.page.unroute_all(behavior="wait")


def test_the_policy_stops_markup_and_the_tests_would_see_it(console):
    policy = console.page.goto(f"{console.url}/console/").headers["content-security-policy"]
    assert console.page.url == f"{console.url}/console"
    assert "default-src 'none'" in policy
    assert not any(loose in policy for loose in ["unsafe", "*", "data:", "http"])
    with console.page.expect_console_message(lambda message: "violates require-trusted-types-for" in message.text):
        assert console.page.evaluate("try { document.body.innerHTML = '<b>' } catch { 'refused' }") == "refused"
    assert console.faults
    console.page.close()
    console.faults.clear()
