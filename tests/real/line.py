"""A line between the connector and a real program, which a test can break."""

import contextlib
import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Line(ThreadingHTTPServer):
    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), Relay)
        self.port = port
        self.is_down = False
        self.refused = 0
        # By a text in a request's body: what happens in place of the answer to the next such, which is then lost.
        self.instead_of_answer = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def lose_answer(self, text, instead=lambda: None):
        self.instead_of_answer[text.encode()] = instead


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.is_down:
            self.server.refused += 1
            return self.send_error(502)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.port)) as program:
            program.request(self.command, self.path, body, dict(self.headers))
            answer = program.getresponse()
            content = answer.read()
        for text in [text for text in self.server.instead_of_answer if text in body]:
            return self.server.instead_of_answer.pop(text)()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(content)

    def log_message(self, *_):
        pass

    do_GET = do_POST = do_PUT = do_PATCH = relay
