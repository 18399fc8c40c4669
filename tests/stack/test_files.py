"""Files between the stack and a second connector. With LONG=1: ten each way, and `kill -9` in mid-transfer."""

import base64
import hashlib
import os
import random
import time
import urllib.error
import urllib.request

import pytest
from console import chromium, console_at
from conversations import outcome
from deployment import SECRETS
from neighbour import KEY, Neighbour, equitri
from playwright.sync_api import expect
from waiting import PATIENCE_SECONDS, until

LONG = bool(os.environ.get("LONG"))
COUNT, SIZE = (10 if LONG else 1), 5_000_000
MODES = ["inline", "url"]
STACK_KEY = SECRETS["equitri/api-key"]


def link(name, role, url, files):
    token = SECRETS["equitri/peer-token"]
    secret = f"plain:{token}" if role == "master" else "secretsmanager:equitri/peer-token"
    return f"""
[links.{name}]
role = "{role}"
url = "{url}"
system_id = "{role}"
accept_tokens = ["{secret}"]
auth = {{ token = "{secret}" }}
retry = {{ mode = "constant", interval = "10s" }}
timeout = "25s"
files = {{ {files} }}
"""


@pytest.fixture(scope="module")
def neighbour(stack, outside, tmp_path_factory):
    neighbour = Neighbour(tmp_path_factory.mktemp("neighbour"))
    # Under another name than the bucket's, so that a redirect leaves the link's origin, as it does on AWS.
    gateway = f"http://localhost:{stack.emulator.port}{stack.gateway}"
    ours, theirs = link("direct", "follower", f"{outside.url}/peer", 'mode = "inline", redirect = false'), ""
    for mode in MODES:
        ours += link(
            mode, "follower", f"{neighbour.public_url}/equitri/{mode}", f'mode = "{mode}", our_url = "{gateway}"'
        )
        theirs += link(
            mode, "master", f"{gateway}/equitri/{mode}", f'mode = "{mode}", allowed_addresses = ["127.0.0.1"]'
        )
    with stack.config.open("a") as config:
        config.write(ours)
    stack.build("--no-compile")
    stack.deploy()
    with neighbour.running(theirs):
        yield neighbour


def photos(directory, seed):
    for number in range(COUNT):
        (path := directory / f"{seed}-{number}.jpg").write_bytes(random.Random(f"{seed}{number}").randbytes(SIZE))
        yield path


def expect_files(side, task, paths, directory):
    def stored():
        return [it for it in equitri(*side, "tasks", "files", task)["items"] if it["state"] == "stored"]

    until(
        "the task",
        lambda: any(task.endswith(it["taskId"]) and it["updateCount"] for it in equitri(*side, "tasks")["items"]),
    )
    until("the files", lambda: len(stored()) == len(paths))
    for path in paths:
        saved = equitri(*side, "tasks", "download", task, path.stem, directory / f"saved-{path.name}")
        assert saved["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()


def attach(side, task, paths):
    return [equitri(*side, "tasks", "attach", task, path, "--id", path.stem)["id"] for path in paths]


@pytest.mark.parametrize("mode", MODES)
def test_files_of_5_mb_reach_the_stack(stack, neighbour, mode, tmp_path):
    there, here = (neighbour.url, KEY), (stack.emulator.url + stack.gateway, STACK_KEY)
    task, paths = f"{mode}/ORG/down-{mode}", list(photos(tmp_path, "down"))
    equitri(*there, "links", "pause", mode)
    headers = {"Authorization": f"Bearer {KEY}", "If-None-Match": "*"}
    assert neighbour.request("PUT", f"/v1/tasks/{task}", '{"status": "NEW"}', headers).status == 202
    attach(there, task, paths)
    if LONG:
        neighbour.allowance = 2.5 * SIZE
    equitri(*there, "links", "resume", mode)
    if LONG:
        until("the transfer", lambda: neighbour.allowance < 0)
        assert stack.emulator.kill_function(stack.resource("Merge"))
        neighbour.kill()
        neighbour.start()

    expect_files(here, task, paths, tmp_path)

    def told():
        feed = stack.as_backend("GET", "/v1/events?limit=500").json["items"]
        added = [it["data"] for it in feed if it["type"] == "attachment.added"]
        return sorted(it["attachment"]["id"] for it in added if it["link"] == mode)

    until("the events", lambda: len(told()) >= COUNT)
    assert told() == [path.stem for path in paths]


@pytest.mark.parametrize("mode", MODES)
def test_files_of_5_mb_leave_the_stack(stack, neighbour, mode, tmp_path):
    there, here = (neighbour.url, KEY), (stack.emulator.url + stack.gateway, STACK_KEY)
    task, paths, before = f"{mode}/ORG/up-{mode}", list(photos(tmp_path, "up")), neighbour.stored_files()
    equitri(*here, "links", "pause", mode)
    assert stack.as_backend("PUT", f"/v1/tasks/{task}", {"status": "NEW"}, {"If-None-Match": "*"}).status == 202
    operations = attach(here, task, paths)
    equitri(*here, "links", "resume", mode)
    if LONG:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while neighbour.stored_files() == before and time.monotonic() < deadline:
            time.sleep(0.005)
        neighbour.kill()
        assert before < neighbour.stored_files() < before + COUNT
        neighbour.start()

    expect_files(there, task, paths, tmp_path)
    assert {outcome(stack, f"/v1/operations/{operation}") for operation in operations} == {"confirmed"}


def test_an_upload_is_checked_and_what_could_never_be_served_is_refused(stack, neighbour, outside):
    outside.tasks["direct"] = {"status": "NEW", "updateCount": 1}
    path = "/v1/tasks/direct/ORG/direct"
    stack.as_backend("POST", f"{path}/refresh")
    until("the task", lambda: stack.as_backend("GET", path).status == 200)
    refused = stack.as_backend("POST", f"{path}/attachments/large/upload", {"size": SIZE})
    assert (refused.status, refused.json["code"]) == (422, "cannot_be_served")

    content = b"caf\xe9" * 250
    upload = stack.as_backend("POST", f"{path}/attachments/a/upload", {"size": len(content)}).json
    assert "X-Amz-SignedHeaders=content-length%3Bhost" in upload["url"]

    def send_and_attach(data):
        # The emulator need not check the signature, so the connector's own check has to hold too.
        try:
            urllib.request.urlopen(
                urllib.request.Request(upload["url"], data, {"Content-Type": "text/plain"}, method="PUT")
            )
        except urllib.error.HTTPError as error:
            error.close()
        return stack.as_backend(
            "PUT", f"{path}/attachments/a?name=a.txt&upload={upload['upload']}", None, {"Content-Type": "text/plain"}
        )

    assert send_and_attach(content + b"more").json["code"] == "invalid_upload"
    assert send_and_attach(content).status == 202
    assert stack.as_backend("GET", f"{path}/attachments/a").body == content
    [member] = stack.as_peer("GET", "/equitri/direct/ORG/tasks/direct").json["attachments"]
    assert base64.b64decode(member["content"]) == content


def test_the_console_sends_a_large_file_past_the_gateway(stack, neighbour, tmp_path):
    path, photo = "/v1/tasks/url/ORG/by-hand", next(photos(tmp_path, "console"))
    assert stack.as_backend("PUT", path, {"status": "NEW"}, {"If-None-Match": "*"}).status == 202
    with chromium() as browser, console_at(browser, stack.emulator.url + stack.gateway, PATIENCE_SECONDS) as console:
        console.bucket_url = f"{stack.emulator.url}/{stack.output('BucketName')}"
        console.sign_in("tasks/url/ORG/by-hand", key=STACK_KEY)
        console.button("Attach files").click()
        console.dialog.get_by_label("Files", exact=True).set_input_files(photo)
        console.confirm("Attach files")
        expect(console.panel("Files")).to_contain_text("5.0 MB")
        with console.page.expect_download() as download:
            console.button(f"Download: {photo.name}").click()
        assert download.value.path().read_bytes() == photo.read_bytes()


def test_erasing_a_task_takes_its_files_and_uploads_out_of_the_bucket(stack, neighbour, tmp_path):
    def objects():
        return {
            it["Key"] for it in stack.aws("s3").list_objects_v2(Bucket=stack.output("BucketName")).get("Contents", [])
        }

    here, task, before = (stack.emulator.url + stack.gateway, STACK_KEY), "url/ORG/erased", objects()
    assert stack.as_backend("PUT", f"/v1/tasks/{task}", {"status": "NEW"}, {"If-None-Match": "*"}).status == 202
    [operation] = attach(here, task, [next(photos(tmp_path, "erased"))])
    assert sorted(key.split("/")[0] for key in objects() - before) == ["tasks", "temporary"]
    assert outcome(stack, f"/v1/operations/{operation}") == "confirmed"
    until("the erasure", lambda: stack.as_backend("DELETE", f"/v1/tasks/{task}").status in {202, 204})
    until("the files to be gone", lambda: objects() == before)
