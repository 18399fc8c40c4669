"""No test here touches the mouse."""

import troubles
from playwright.sync_api import expect


def sign_in(console):
    console.open()
    expect(console.page.get_by_label("API key")).to_be_focused()
    console.page.keyboard.type("operator\n")
    expect(console.page.get_by_role("heading", name="Needs attention")).to_be_focused()


def tab_to(console, control):
    expect(control).to_be_visible()
    for _ in range(30):
        console.page.keyboard.press("Tab")
        if control.evaluate("(it) => it === document.activeElement"):
            expect(control).to_have_css("outline-style", "solid")
            return
    raise AssertionError(f"Tab does not reach {control}")


def test_an_unknown_outcome_is_resolved(console, dev, outside):
    keyboard = console.page.keyboard
    troubles.unknown_order(dev, outside, "WO-1")
    sign_in(console)
    tab_to(console, console.link("1 unknown"))
    keyboard.press("Enter")
    resolve = console.button("Resolve: work-orders for WO-1")
    tab_to(console, resolve)
    keyboard.press("Enter")
    expect(console.dialog).to_be_visible()
    keyboard.press("Escape")
    expect(resolve).to_be_focused()

    keyboard.press("Enter")
    expect(console.dialog).to_be_visible()
    # No finding is chosen for the operator.
    expect(console.dialog.get_by_role("radio", checked=True)).to_have_count(0)
    keyboard.press("Space")
    keyboard.press("Tab")
    keyboard.type("ORD-55\n")
    assert dev.wait_for_delivery("WO-1", "work-orders", "completed")["reference"] == "ORD-55"
    expect(console.page.get_by_role("row", name="work-orders")).to_have_count(0)
    expect(console.page.locator("main :focus")).to_have_count(1)


def test_a_slash_leads_to_the_search(console, outside):
    outside.announce("WO-1")
    outside.announce("WO-2")
    sign_in(console)
    console.page.keyboard.press("/")
    expect(console.page.get_by_label("Search")).to_be_focused()
    console.page.keyboard.type("co/wo-1\n")
    expect(console.page.locator("tbody tr")).to_contain_text(["WO-1"])
    expect(console.link("WO-2")).to_have_count(0)
    tab_to(console, console.link("WO-1"))
    console.page.keyboard.press("Enter")
    expect(console.page.get_by_role("heading", name="WO-1")).to_be_focused()


def test_the_page_keeps_itself_current_and_the_focus_where_it_was(console, dev, outside):
    troubles.halted(dev, outside, "WO-1")
    console.page.clock.install()
    sign_in(console)
    tab_to(console, console.button("Release: WO-1"))
    troubles.refused_write(dev, outside, "WO-2")
    console.page.clock.fast_forward(30_000)
    expect(console.link("WO-2")).to_be_visible()
    expect(console.button("Release: WO-1")).to_be_focused()
