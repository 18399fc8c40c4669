"""Every page, at two widths and in both colour schemes. The screenshots are left in target/console."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import faults
import pytest
import troubles
from console import task_address
from dev import ORG, until
from playwright.sync_api import expect

WIDTHS = {"desktop": 1280, "phone": 360}
LONG_ID = "WO-" + "0123456789" * 12

# The parts that a person would have to scroll sideways, to reach a row's buttons for instance.
OVERFLOWING = """() => [...document.querySelectorAll(".region, .panel, dialog")]
  .filter((node) => node.scrollWidth > node.clientWidth)
  .map((node) => node.textContent.slice(0, 80))"""

# The texts whose contrast with what is behind them is under WCAG's 4.5.
FAINT_TEXTS = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const linear = (value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => linear(byte / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = (node) => node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [];
  const hasText = (node) => [...node.childNodes].some((child) => child.data?.trim());
  return [...document.querySelectorAll("body *")].filter((node) => {
    if (!hasText(node) || !node.checkVisibility()) return false;
    const ratio = luminance([getComputedStyle(node).color]) / luminance(behind(node));
    return Math.max(ratio, 1 / ratio) < 4.5;
  }).map((node) => node.textContent);
}"""


def a_day_at_work(dev, outside):
    address = {"street": "Kanaalweg", "number": "12", "city": "Utrecht"}
    first = {"id": "c1", "created": "2027-03-01T09:12:00Z", "text": "Customer is home after 14:00."}
    second = {"id": "c2", "created": "2027-03-02T08:30:00Z", "text": "The entrance is at the back."}
    outside.announce("WO-20417", address=address, comments=[first])
    dev.wait_for_delivery("WO-20417", "work-orders", "completed")
    outside.announce("WO-20417", status="ACCEPTED", address=address | {"number": "12a"}, comments=[first, second])
    dev.wait_for_delivery("WO-20417", "planning", "completed")
    troubles.refused_write(dev, outside, "WO-20417")
    troubles.halted(dev, outside, "WO-20388")
    troubles.rejected_notice(dev, outside, "WO-20430")
    troubles.rejected_notice(dev, outside, "WO-20431")
    dev.create("SUB-881", {"taskType": "CIVIL_WORKS", "status": "NEW"}, link="subcontractor")
    until("a failing link", lambda: dev.get("/v1/links")["items"][1]["failure"])
    return troubles.unknown_order(dev, outside, "WO-20440")


def a_crowded_day(dev, outside):
    """A thousand tasks, and the longest texts that a peer, a backend and a target can send."""
    words, word = "The cabinet at the corner of the street is closed. " * 60, "0123456789abcdef" * 150
    dev.call("POST", "/v1/links/subcontractor/pause")
    document = {"taskType": "CIVIL_WORKS", "status": "NEW"}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: dev.create(f"DIG-{number}", document, "subcontractor"), range(1000)))

    outside.failures["orders", LONG_ID] = 500, {"error": word}
    outside.failures["planning", LONG_ID] = 422, {"error": words}
    outside.announce(
        LONG_ID, status=word, taskType=words, address=word, planned=word, comments=[{"id": "c1", "text": words}]
    )
    outside.announce(LONG_ID, **{word: words})
    outside.refusals[LONG_ID] = {"reason": word, "clarification": words}
    dev.wait_for_operation(dev.write(LONG_ID, {word: word, "note": words}), "rejected")
    dev.wait_for_delivery(LONG_ID, "planning", "rejected")
    assert any("was rejected: 0123" in it["message"] for it in dev.status(LONG_ID)["attention"])
    troubles.halted(dev, outside, "WO-20388")
    return dev.wait_for_delivery(LONG_ID, "work-orders", "unknown")


@pytest.mark.parametrize(
    ("day", "task_id"), [(a_day_at_work, "WO-20417"), (a_crowded_day, LONG_ID)], ids=["usual", "crowded"]
)
def test_every_page_fits_its_screen_and_can_be_read(console, dev, outside, screenshots, request, day, task_id):
    page, delivery = console.page, day(dev, outside)
    folder = screenshots / request.node.callspec.id

    def look(name):
        console.wait_until_loaded()
        for (screen, width), scheme in itertools.product(WIDTHS.items(), ["light", "dark"]):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=folder / f"{name}-{screen}-{scheme}.png", full_page=True)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (name, screen)
            assert page.evaluate(OVERFLOWING) == [], (name, screen)
            assert page.evaluate(FAINT_TEXTS) == [], (name, scheme)
            ground = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
            assert (int(ground) < 128) == (scheme == "dark")

    def visit(name, address, heading):
        console.open(address)
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
        look(name)

    console.open()
    expect(console.button("Sign in")).to_be_visible()
    look("sign-in")
    console.enter_key("operator")
    [group, *_] = sorted(dev.get("/v1/losses/groups")["items"], key=lambda it: -it["count"])
    rows = f"link,orgId,taskId,reference\nnetwork,{ORG},{task_id},{'R' * 200}\nnetwork,{ORG},WO-1,\n"
    job = dev.call("POST", "/v1/targets/work-orders/adopt?dryRun=true", rows)["id"]
    until("the dry run", lambda: dev.get(f"/v1/jobs/{job}")["endedAt"])
    pages = [
        ("group", f"losses/{group['id']}", "With one cause"),
        ("jobs", "jobs", "Jobs"),
        ("job", f"jobs/{job}", "Job"),
        ("attention", "", "Needs attention"),
        ("tasks", "tasks", "Tasks"),
        ("task", task_address(task_id), task_id),
        ("deliveries", "deliveries", "Deliveries"),
        ("delivery", f"deliveries/{delivery['id']}", "Delivery"),
    ]
    for name, address, heading in pages:
        visit(name, address, heading)
    console.button(f"Resolve: work-orders for {delivery['taskId']}").click()
    expect(console.dialog).to_be_visible()
    look("resolve")
    console.button("Back").click()

    outside.announce(faults.TASK)
    faults.source_failed(dev, outside)
    faults.out_of_step(dev, outside)
    until(
        "both faults",
        lambda: {"source_failed", "out_of_step"} <= {it["code"] for it in dev.status(faults.TASK)["attention"]},
    )
    [message] = dev.get("/v1/sources/erp/messages")["items"]
    page.reload()
    visit("sources", "sources", "Sources")
    visit("messages", "sources/erp", "Messages from erp")
    visit("message", f"sources/erp/{message['id']}", "Message")
    visit("differences", "backends/erp", "Out of step")
