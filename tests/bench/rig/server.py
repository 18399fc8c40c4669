"""HTTP servers on loopback, and the certificates for those that speak TLS."""

import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import certifi
import trustme
from aiohttp import web

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class Authority:
    """A root made for this run. Its keys are RSA, as those of AWS's endpoints are."""

    def __init__(self, directory: Path) -> None:
        root = trustme.CA(key_type=trustme.KeyType.RSA)
        self.server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        root.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA).configure_cert(self.server)
        alone, bundle = directory / "root.pem", directory / "roots.pem"
        alone.write_bytes(root.cert_pem.bytes())
        bundle.write_bytes(Path(certifi.where()).read_bytes() + root.cert_pem.bytes())
        # Each language loads Mozilla's roots and this one. Node has Mozilla's built in.
        self.environment = {
            "SSL_CERT_FILE": str(bundle),
            "AWS_CA_BUNDLE": str(bundle),
            "NODE_EXTRA_CA_CERTS": str(alone),
        }


@asynccontextmanager
async def serve(handler: Handler, tls: ssl.SSLContext | None = None) -> AsyncIterator[str]:
    """Gives the server's URL."""
    server = web.Server(handler, access_log=None, handler_cancellation=True)
    runner = web.ServerRunner(server, shutdown_timeout=0.1)
    listener = socket.create_server(("127.0.0.1", 0))
    await runner.setup()
    await web.SockSite(runner, listener, ssl_context=tls).start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        await runner.cleanup()
