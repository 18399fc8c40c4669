"""The production install, and a restore on it, work as written. Run it with `throwaway`, and name the package."""

import os
import re
import shlex
import shutil
import ssl
import sys
import threading
from pathlib import Path

from authority import start_authority
from peer import Peer
from walkthrough import follow

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGE = DOCS / "start/production.md"
HOME = Path("/run/throwaway/home")
HOST, PEER_URL = "equitri.example.com", "https://gridsz.example"
CLIENT_ID, CLIENT_SECRET = "diggers-erp", "secret-from-the-network"

# What the reader leaves to time: a renewal must reach the connector without a restart.
RENEWAL = f"""
```sh
served() {{ openssl s_client -connect {HOST}:443 2>/dev/null | openssl x509 -noout -serial; }}
first=$(served) process=$(cat /run/equitri.service.pid)
certbot renew --force-renewal
```

<!-- test: repeat -->
```sh
test "$(served)" = "$(openssl x509 -noout -serial -in /etc/letsencrypt/live/{HOST}/cert.pem)"
test "$(served)" != "$first"
test "$(cat /run/equitri.service.pid)" = "$process"
```
"""

SETTLING = """
```sh
equitri restore settle --yes
equitri tasks
```

```text
restore settled … gridsz/FIBRECO/WO-1 …
```
"""


def typed_into_editors(page: str) -> str:
    """Puts what the reader types in the place of each call of `editor`. A setting replaces the line with its key."""
    [settings] = re.findall(r"^```toml\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    edits = [f"--expression=s|^{line.split()[0]} = .*|{line}|" for line in settings.splitlines() if " = " in line]
    page = page.replace("editor equitri.toml", shlex.join(["sed", "--in-place", *edits, "equitri.toml"]))
    return page.replace("editor secrets/client-secret", f"echo {CLIENT_SECRET} > secrets/client-secret")


def restoring() -> str:
    """The steps for one machine, with the backup that the install has made."""
    steps = (DOCS / "operating/restoring.md").read_text().split("## On one machine")[1].split("## On AWS")[0]
    steps = re.sub(r"/var/backups/equitri/daily-\S+", "/var/backups/equitri/daily-*", steps)
    return steps + SETTLING


def main() -> None:
    HOME.mkdir()
    for download in [sys.argv[1], f"{sys.argv[1]}.sha256"]:
        shutil.copy(download, HOME)
    Path("/etc/hosts").write_text(f"127.0.0.1 localhost {HOST}\n")
    shutil.rmtree("/etc/letsencrypt")
    Path("/etc/letsencrypt").mkdir()
    root = start_authority(HOME)

    peer = Peer(CLIENT_ID, CLIENT_SECRET)
    announcement = f"https://{HOST}/equitri/gridsz", Path("/etc/equitri/secrets/peer-token")
    trust = ssl.create_default_context(cafile=root)
    threading.Thread(target=peer.serve_forever, daemon=True).start()
    threading.Thread(target=peer.announce, args=[*announcement, trust], daemon=True).start()

    trusting = f"```sh\nexport EQUITRI_CA={root} CURL_CA_BUNDLE={root}\n```\n\n"
    page = trusting + typed_into_editors(PAGE.read_text().replace(PEER_URL, peer.url)) + RENEWAL + restoring()
    steps = follow(page, HOME, os.environ["PATH"])
    assert steps == page.count("```sh"), "no block may be skipped"
    assert peer.synced.is_set()
    print("The production install gave what its page says, its certificate was renewed, and its backup restored.")


main()
