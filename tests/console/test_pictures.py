"""The manual's pictures show the console as it is. To renew them:  RENEW_PICTURES=1 tests/run console

Pixels differ from machine to machine, so each picture is held to a description of its page, in pictures/.
"""

import hashlib
import os
from pathlib import Path

import troubles
from console import Console, task_address
from dev import Dev, task_path, until
from outside import Outside
from playwright.sync_api import Locator, expect

HERE = Path(__file__).parent
IMAGES = HERE.parents[1] / "docs/images"
STALE = "the page no longer looks like its picture: run this test with RENEW_PICTURES=1, and look at the new one"


def hold_to_picture(console: Console, name: str, last: Locator) -> None:
    """The picture shows the page from its top to the end of `last`."""
    page = console.page
    picture, description = IMAGES / f"{name}.png", HERE / f"pictures/{name}.txt"
    page.mouse.move(0, 0)
    console.wait_until_loaded()
    stylesheet = page.request.get(page.evaluate("document.styleSheets[0].href")).text()
    lines = last.evaluate((HERE / "appearance.js").read_text(), stylesheet)

    renews = os.environ.get("RENEW_PICTURES") == "1"
    if renews:
        bottom = last.evaluate("(node) => node.getBoundingClientRect().bottom + scrollY + 12")
        page.screenshot(path=picture, full_page=True, clip={"x": 0, "y": 0, "width": 1280, "height": bottom})
    lines = [f"{picture.name} {hashlib.sha256(picture.read_bytes()).hexdigest()}", *lines]
    if renews:
        description.write_text("".join(f"{line}\n" for line in lines))
    assert lines == description.read_text().splitlines(), STALE


def address(street: str, number: str) -> dict[str, str]:
    return {"street": street, "number": number, "city": "Utrecht"}


def failing_targets(dev: Dev) -> list[str]:
    return [target["name"] for target in dev.get("/v1/targets")["items"] if target["failure"]]


def test_a_task_with_its_conversation(console: Console, dev: Dev, outside: Outside) -> None:
    comment = {"id": "c1", "created": "2027-03-01T09:12:00Z", "text": "Customer is home after 14:00."}
    outside.announce("WO-20417", address=address("Kanaalweg", "12"), comments=[comment])
    dev.wait_for_delivery("WO-20417", "work-orders", "completed")
    history = task_path("WO-20417") + "/history"
    until("the SYNC to be noted", lambda: any(it["kind"] == "sync_sent" for it in dev.get(history)["items"]))
    troubles.refused_write(dev, outside, "WO-20417")

    console.sign_in(task_address("WO-20417"))

    expect(console.panel("Conversation")).to_contain_text("Write ended")
    expect(console.panel("Difference")).to_contain_text("/plannedDate")
    hold_to_picture(console, "task", console.panel("Conversation"))


def test_the_cards_of_the_desk(console: Console, dev: Dev, outside: Outside) -> None:
    outside.announce("WO-20417", address=address("Kanaalweg", "12"))
    dev.wait_for_delivery("WO-20417", "work-orders", "completed")
    troubles.refused_write(dev, outside, "WO-20417")
    outside.failures["orders", "WO-20440"] = 500, {"error": "deadlock detected"}
    outside.announce("WO-20440", address=address("Biltstraat", "101"))
    dev.wait_for_attention("WO-20440", "delivery_failed")
    for task_id in ["WO-20430", "WO-20431"]:
        outside.announce(task_id, address=address("Oudegracht", task_id[-2:]))
        dev.wait_for_delivery(task_id, "work-orders", "completed")
        outside.failures["planning", task_id] = 422, {"error": "no crew covers this area"}
        outside.announce(task_id, status="ON_HOLD")
        dev.wait_for_attention(task_id, "delivery_failed")
    until("one failing target", lambda: failing_targets(dev) == ["planning"])

    console.sign_in()

    expect(console.link("2 cases")).to_be_visible()
    hold_to_picture(console, "attention", console.panel("Needs attention"))
