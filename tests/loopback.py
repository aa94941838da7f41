"""Sites on loopback, for the commands that use the network. The fixture `serve` starts them."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from types import SimpleNamespace

from support import needs

SIGN_IN = '<form method="post"><input name="user"><input type="password" name="pass"></form>'
CLOSED = {"Permissions-Policy": "tools=()"}
CORS = {"Access-Control-Allow-Origin": "*"}


def reply(body="", status=200, headers=(), kind="text/html"):
    """`headers` is a mapping, or pairs. A body that is neither text nor bytes is streamed, chunk by chunk."""
    lines = list(headers.items() if isinstance(headers, dict) else headers)
    return SimpleNamespace(body=body, status=status, headers=[("Content-Type", kind), *lines])


def script(code="", headers=CORS):
    return reply(code, headers=headers, kind="text/javascript")


def redirect(location, headers=()):
    return reply(status=302, headers={"Location": location, **dict(headers)})


def links(*targets):
    return "".join(f'<a href="{target}">more</a>' for target in targets)


class Site(ThreadingHTTPServer):
    """`routes` maps a path, or "*", to HTML, a `reply`, a response's raw bytes, or a function that gives one."""

    request_queue_size = 64

    def __init__(self, routes, tls=None, address="127.0.0.1", port=0):
        super().__init__((address, port), _Handler)
        self.routes, self.requests, self.stopping = routes, [], threading.Event()
        self.url = f"{'https' if tls else 'http'}://{address}:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def parse_request(self):
        """Notes a request of any method, although only GET and POST are answered."""
        if is_valid := super().parse_request():
            self.server.requests.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers))
        return is_valid

    def do_GET(self):
        routes = self.server.routes
        answer = routes.get(self.path.partition("?")[0], routes.get("*", reply("Not found", 404)))
        answer = answer(self) if callable(answer) else answer
        if isinstance(answer, bytes):
            self.wfile.write(answer)
            return
        answer = reply(answer) if isinstance(answer, str) else answer
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        with contextlib.suppress(OSError):  # the client may hang up
            self.send_response(answer.status)
            for name, value in answer.headers:
                self.send_header(name, value)
            self.end_headers()
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.do_GET()

    def log_message(self, *arguments):
        pass


def interrupted(arguments, folder, moment, stderr):
    """Runs embedlint, and at `moment` signals its whole process group, as Ctrl-C does."""
    process = subprocess.Popen(
        [sys.executable, "-m", "embedlint", *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it as ignored
    )
    try:
        assert moment.wait(60)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)
    finally:
        process.kill()
    return subprocess.CompletedProcess(arguments, process.returncode, *output)


def needs_chromium():
    return needs(find_spec("playwright") and shutil.which("chromium"), "Chromium with Playwright")


@contextlib.contextmanager
def chromium_page(*more_flags):
    """A page that can reach nothing but loopback."""
    program = needs_chromium()
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=program, args=[*flags, *more_flags]).new_page()
