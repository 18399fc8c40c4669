"""The console in Chromium, through the gateway. tests/console has the rest of its tests."""

from console import chromium, console_at
from conversations import STREET, outcome, receive, write
from deployment import SECRETS
from playwright.sync_api import expect
from waiting import PATIENCE_SECONDS, until

TASK_ID = "in-the-console"


def test_an_operator_finds_a_task_and_cancels_its_write(stack, outside):
    receive(stack, outside, TASK_ID)
    until("the task's list", lambda: stack.as_backend("GET", "/v1/tasks?search=console").json["items"])

    with chromium() as browser, console_at(browser, stack.emulator.url + stack.gateway, PATIENCE_SECONDS) as console:
        console.sign_in(key=SECRETS["equitri/api-key"])
        try:
            console.button("Pause: gridsz").click()
            console.confirm("Pause")
            operation = write(stack, "PATCH", f"gridsz/ORG/{TASK_ID}", {"status": "PLANNED"}, {"If-Match": "*"})

            console.link("Tasks").click()
            console.page.get_by_label("Search").fill("console")
            console.link(TASK_ID).click()
            expect(console.panel("Status")).to_contain_text("The link is paused")
            expect(console.panel("Document")).to_contain_text(STREET)
            expect(console.panel("Difference").get_by_role("insertion")).to_have_text('"PLANNED"')
            console.button(f"Cancel write: {operation.split('/')[-1]}").click()
            console.confirm("Cancel write")
            assert outcome(stack, operation) == "cancelled"

            console.link("Attention").click()
            console.panel("Links").get_by_role("button", name="Resume: gridsz").click()
            expect(console.button("Pause: gridsz")).to_be_visible()
        finally:
            # The other tests use this link too.
            stack.as_backend("POST", "/v1/links/gridsz/resume")

        console.open(f"tasks/gridsz/ORG/{TASK_ID}")
        console.panel("Deliveries").get_by_role("link", name="work-orders").click()
        expect(console.panel("Attempts")).to_contain_text("201")
        console.button("Sign out").click()
        expect(console.button("Sign in")).to_be_visible()
