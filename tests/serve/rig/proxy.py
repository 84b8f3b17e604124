"""Stands between berth and the API server, in plain HTTP on loopback, and breaks what it is told.

A fault is a function of a Request. It returns the Reply for berth, or None to hang up.
"""

import contextlib
import http.server
import json
import re
import socket
import threading
import time
from typing import NamedTuple

from .api import BROKEN


class Reply(NamedTuple):
    status: int
    body: bytes
    headers: dict


class Request:
    """`status` is that of the answer, once there is one. `has_expired` is set for a watch that the
    server has ended with a 410."""

    def __init__(self, api, method, path, kinds, body):
        """`kinds` are the content types of the body, and of the reply that is wanted."""
        self._api, self._kinds = api, kinds
        self.method, self.path, self.body = method, path, body
        self.at = time.monotonic()
        self.status = None
        self.has_expired = False

    def __repr__(self):
        return f"{self.method} {self.path}"

    @property
    def pod(self):
        return re.search(r"/pods/([^/?]+)", self.path)[1]

    @property
    def is_watch(self):
        return "watch=" in self.path

    def forward(self):
        """Sends it on. This works after berth has had its answer, or has ended, too."""
        if self.is_watch:
            return Reply(200, None, {})
        try:
            reply, body = self._api.exchange(self.method, self.path, self.body, *self._kinds)
        except BROKEN:
            return None
        return Reply(reply.status, body, {name: reply.headers[name] for name in
                                          ("Content-Type", "Retry-After") if name in reply.headers})


class Rule:
    """`hits` are the requests that it has taken."""

    def __init__(self, pattern, fault, after, times):
        self._pattern, self._spared, self._times = re.compile(pattern), after, times
        self.fault = fault
        self.hits = []
        self._lifted = threading.Event()
        self._lets_through = False

    def takes(self, request):
        if self._lifted.is_set() or len(self.hits) == self._times:
            return False
        if not self._pattern.search(repr(request)):
            return False
        self._spared -= 1
        if self._spared < 0:
            self.hits.append(request)
        return self._spared < 0

    def hold(self, request):
        self._lifted.wait()
        return request.forward() if self._lets_through else None

    def lift(self):
        """It takes no more, and what it holds goes on to the server."""
        self._lets_through = True
        self._lifted.set()

    def discard(self):
        """It takes no more, and what it holds is lost."""
        self._lifted.set()


class Stream:
    """A watch that is under way."""

    def __init__(self, request, sockets):
        self.request, self._sockets = request, sockets

    def cut(self):
        for end in self._sockets:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(end, socket.SHUT_RDWR)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(*BROKEN):
            super().handle()

    def log_message(self, *_):
        pass

    def serve(self):
        size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        kinds = [self.headers.get(name, "application/json") for name in ("Content-Type", "Accept")]
        request = Request(self.server.api, self.command, self.path, kinds, body or None)
        reply = self.server.fault_for(request)(request) if len(body) == size else None
        if not reply:
            self.close_connection = True
        elif reply.body is None:
            self.close_connection = True
            self.relay(request)
        else:
            request.status = reply.status
            self.begin(reply.status, {**reply.headers, "Content-Length": len(reply.body)})
            self.wfile.write(reply.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def relay(self, request):
        proxy = self.server
        with contextlib.closing(proxy.api.connect(timeout=None)) as upstream:
            upstream.request("GET", request.path, headers=proxy.api.headers)
            proxy.streams.append(Stream(request, (self.connection, upstream.sock)))
            reply = upstream.getresponse()
            request.status = reply.status
            self.begin(reply.status, {"Transfer-Encoding": "chunked"})
            for line in reply:
                proxy.await_flow(request)
                request.has_expired = line.startswith(b'{"type":"ERROR"') and b'"code":410' in line
                self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
            self.wfile.write(b"0\r\n\r\n")


class Proxy(http.server.ThreadingHTTPServer):
    """Give berth `kubeconfig`. `requests` are all that it has sent. Patterns are regular
    expressions, sought in "METHOD PATH"."""

    request_queue_size = 128

    def __init__(self, api, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.api = api
        self.requests, self.streams = [], []
        self._rules, self._stalled = [], set()
        self._lock = threading.Condition()
        self.kubeconfig = folder / f"proxy-{self.server_port}.kubeconfig"
        self.kubeconfig.write_text(json.dumps({
            "clusters": [{"name": "c",
                          "cluster": {"server": f"http://127.0.0.1:{self.server_port}"}}],
            "users": [{"name": "u", "user": {"token": "the proxy has the real one"}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x"}))
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.heal()
        self.shutdown()
        self.cut("")
        self.server_close()

    def fault_for(self, request):
        with self._lock:
            self.requests.append(request)
            rule = next((rule for rule in self._rules if rule.takes(request)), None)
        return Request.forward if not rule else rule.fault or rule.hold

    def on(self, pattern, fault, after=0, times=None):
        """Lets `after` matching requests by, then takes `times` of them, or all. The oldest rule
        is asked first."""
        self._rules.append(Rule(pattern, fault, after, times))
        return self._rules[-1]

    def hold(self, pattern, after=0, times=None):
        return self.on(pattern, None, after, times)

    def sent(self, pattern):
        return [request for request in self.requests[:] if re.search(pattern, repr(request))]

    def stall(self, pattern):
        """Matching watches, present and future, stay open and say nothing."""
        with self._lock:
            self._stalled.add(pattern)

    def flow(self):
        """Stalled watches go on where they were."""
        with self._lock:
            self._stalled.clear()
            self._lock.notify_all()

    def await_flow(self, request):
        with self._lock:
            self._lock.wait_for(
                lambda: not any(re.search(pattern, repr(request)) for pattern in self._stalled))

    def cut(self, pattern):
        """Breaks off the matching watches, and returns them. What a stall held back is lost."""
        found = [stream for stream in self.streams[:] if re.search(pattern, repr(stream.request))]
        for stream in found:
            self.streams.remove(stream)
            stream.cut()
        return found

    def heal(self):
        for rule in self._rules:
            rule.discard()
        self.flow()
