"""Alerts by mail, to a real SMTP server that demands STARTTLS and a password."""

import email
import email.policy
import socket
import ssl
import subprocess

import pytest
import troubles
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from dev import until
from playwright.sync_api import expect

ALERT = """
[alerts.desk]
format = "mail"
smtp = "smtp://127.0.0.1:PORT"
ca = "mail.pem"
username = "equitri"
password = "plain:PASSWORD"
from = "equitri <equitri@example.com>"
to = ["desk@example.com", "kim@example.com"]
every = "1s"

[api.keys]
"""


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return "250 OK"


@pytest.fixture
def mailbox(dev):
    certificate, key = (dev.config.with_name(name) for name in ["mail.pem", "mail.key"])
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=mail -addext subjectAltName=IP:127.0.0.1"
    options += " -addext basicConstraints=CA:FALSE"
    subprocess.run(
        ["openssl", "req", *options.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def authenticator(server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"equitri", b"right"), handled=False)

    mailbox = Mailbox()
    demands = {"tls_context": tls, "require_starttls": True, "auth_required": True, "authenticator": authenticator}
    server = Controller(mailbox, hostname="127.0.0.1", port=port, server_hostname="mail.test", **demands)
    server.start()
    dev.restart_with("[api.keys]\n", ALERT.replace("PORT", str(port)))
    yield mailbox
    server.stop()


def doctor(dev):
    command = [dev.command[0], "doctor", str(dev.config), "--test-alerts"]
    return next(
        line
        for line in subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
        if "alerts.desk:" in line
    )


def test_a_wrong_password_shows_and_the_message_comes_once_it_is_right(console, dev, outside, mailbox):
    assert doctor(dev).startswith("FAIL") and "535" in doctor(dev)
    outside.announce("WO-1", address="Kanaalweg 12")
    troubles.refused_write(dev, outside, "WO-1")
    until("a failure", lambda: dev.get("/v1/health")["alerts"][0]["failure"])
    console.sign_in()
    expect(console.panel("The connector")).to_contain_text("The alerts to desk do not get through.")

    dev.restart_with("plain:PASSWORD", "plain:right")
    [(recipients, message)] = until("the mail", lambda: mailbox)
    text = message.get_content()
    assert (recipients, message["Subject"]) == (
        ["desk@example.com", "kim@example.com"],
        "equitri: 1 task needs a person",
    )
    assert "network/FIBRECO/WO-1" in text and f"{dev.url}/console" in text
    assert "Kanaalweg" not in text and troubles.REASON not in text

    assert doctor(dev).startswith("ok")
    console.button("Send a test: desk").click()
    expect(console.outcome).to_contain_text("The test message was taken.")
    assert [mail["Subject"] for _, mail in mailbox[1:]] == ["equitri: a test message"] * 2
