# SPDX-License-Identifier: GPL-2.0-only
"""An HTTP server on loopback that stands in for an agent, and does what a real one will not."""

import collections
import http.server
import json
import mimetypes
import threading
import time

NOW = time.time()


class StandIn(http.server.ThreadingHTTPServer):
    """Answers each path with its bytes, a status, or whatever a function does."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked[self.path] += 1
            answer = self.server.answers.get(self.path, 404)
            answer = answer(self) if callable(answer) else answer
            if isinstance(answer, int):
                self.send_error(answer)
            elif answer is not None:
                self.send_response(200)
                self.send_header("Content-Type", mimetypes.guess_type(self.path)[0] or "text/plain")
                self.send_header("Content-Length", str(len(answer)))
                self.end_headers()
                self.wfile.write(answer)

        def log_message(self, *_):
            pass

    def __init__(self, windows=None, metrics=b'skidless_samples_total{event="cycles"} 1\n'):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = collections.Counter()
        self.answers = {"/metrics": metrics}
        if windows is not None:
            names = {self.name(number): answer for number, answer in windows.items()}
            self.answers["/profiles"] = json.dumps(
                {"profiles": [{"name": name} for name in names]}).encode()
            self.answers.update({f"/profiles/{name}": answer for name, answer in names.items()})
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @staticmethod
    def name(number):
        """It ended this many days ago."""
        return time.strftime(f"%Y%m%dT%H%M%SZ-{number:032x}.skid",
                             time.gmtime(NOW - 86400 * number))

    def __exit__(self, *_):
        self.shutdown()
        super().__exit__()
