"""Pebble, the test server of Let's Encrypt, as the authority that certbot on a throwaway machine turns to."""

import json
import os
import ssl
import subprocess
import time
import urllib.request
from pathlib import Path

from walkthrough import PATIENCE_SECONDS

ADDRESS, MANAGEMENT = "127.0.0.1:14000", "127.0.0.1:15000"
# By default it waits, refuses and skips at random, to try its clients.
STEADY = {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0", "PEBBLE_AUTHZREUSE": "0"}


def start_authority(directory: Path) -> Path:
    """Returns the root of the certificates that it issues. It checks each name by calling its port 80."""
    own, key, settings, root = (directory / name for name in ["pebble.pem", "pebble.key", "pebble.json", "root.pem"])
    self_signed = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=pebble -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*self_signed.split(), "-out", own, "-keyout", key], check=True, capture_output=True)
    addresses = {"listenAddress": ADDRESS, "managementListenAddress": MANAGEMENT, "httpPort": 80}
    settings.write_text(json.dumps({"pebble": addresses | {"certificate": str(own), "privateKey": str(key)}}))
    subprocess.Popen(["pebble", "-config", settings], env=os.environ | STEADY, stdout=subprocess.DEVNULL)

    Path("/etc/letsencrypt/cli.ini").write_text(f"server = https://{ADDRESS}/dir\nno-random-sleep-on-renew = true\n")
    os.environ["REQUESTS_CA_BUNDLE"] = str(own)
    root.write_bytes(read_when_up(f"https://{MANAGEMENT}/roots/0", ssl.create_default_context(cafile=own)))
    return root


def read_when_up(url: str, trust: ssl.SSLContext) -> bytes:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            with urllib.request.urlopen(url, context=trust) as answer:
                return bytes(answer.read())
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
