"""A task's files."""

import base64

import pytest
from console import task_address
from dev import task_path, until
from playwright.sync_api import expect

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs=")
MARKUP = "<img src=x onerror=alert(1)>"
SVG = b"<svg xmlns='http://www.w3.org/2000/svg'><script>document.title='taken'</script></svg>"


def member(name, content):
    return {"id": name[-3:], "name": name, "content": base64.b64encode(content).decode()}


@pytest.fixture
def dev(dev):
    dev.restart_with("[links.subcontractor]", 'files = { mode = "inline", max_file = "1KB" }\n[links.subcontractor]')
    return dev


def test_images_are_shown_and_all_else_is_only_saved(console, dev, outside, screenshots):
    svg = member(f"{MARKUP}.svg", SVG) | {"contentType": "image/svg+xml"}
    outside.announce("WO-1", attachments=[member("meter.gif", PIXEL), svg, member("report.pdf", b"x" * 1001)])
    dev.wait_for_attention("WO-1", "file_failed")
    console.sign_in(task_address("WO-1"))
    files = console.panel("Files")
    expect(files.get_by_role("img", name="meter.gif")).to_have_js_property("naturalWidth", 1)
    expect(files.get_by_role("img")).to_have_count(1)
    expect(files).to_contain_text(MARKUP)
    expect(files).to_contain_text("larger than the link's max_file")
    console.page.screenshot(path=screenshots / "files.png", full_page=True)
    with console.page.expect_download() as download:
        console.button(f"Download: {MARKUP}.svg").click()
    assert download.value.path().read_bytes() == SVG

    dev.restart_with('"1KB"', '"2KB"')
    console.button("Retry: report.pdf").click()
    expect(console.button("Download: report.pdf")).to_be_visible()
    dev.wait_for_attention("WO-1")


def test_a_file_is_attached_and_a_refusal_is_explained(console, dev, outside):
    outside.announce("WO-1")
    console.sign_in(task_address("WO-1"))
    console.button("Attach files").click()
    choose = console.dialog.get_by_label("Files", exact=True).set_input_files
    choose({"name": "large.gif", "mimeType": "image/gif", "buffer": b"x" * 1001})
    console.dialog.get_by_role("button", name="Attach files").click()
    expect(console.dialog.get_by_role("alert")).to_contain_text("max_file of 1000 bytes")

    choose([{"name": name, "mimeType": "image/gif", "buffer": PIXEL} for name in ["kast ë+1.gif", "meter.gif"]])
    console.confirm("Attach files")
    console.button("Show at full size: kast ë+1.gif").click()
    expect(console.dialog.get_by_role("img")).to_have_js_property("naturalWidth", 1)
    console.confirm("Close")
    expect(console.panel("Files").get_by_role("img", name="kast ë+1.gif")).to_be_visible()
    until("the master to take them", lambda: len(outside.tasks["WO-1"].get("attachments", [])) == 2)
    sent = outside.tasks["WO-1"]["attachments"][0]
    assert (sent["name"], base64.b64decode(sent["content"])) == ("kast ë+1.gif", PIXEL)


def test_a_file_that_has_not_reached_the_master_says_so(console, dev, outside):
    outside.announce("WO-1")
    outside.refusals["WO-1"] = {"reason": "NO_PHOTOS"}
    dev.call("POST", "/v1/links/network/pause")
    dev.call("PUT", task_path("WO-1") + "/attachments/1?name=notes.txt", "Ring twice")
    console.sign_in(task_address("WO-1"))
    expect(console.panel("Files")).to_contain_text("on its way to the peer")
    dev.call("POST", "/v1/links/network/resume")
    dev.wait_for_attention("WO-1", "refused")
    console.reload()
    expect(console.panel("Files")).to_contain_text("notes.txt has not reached the peer: NO_PHOTOS")
