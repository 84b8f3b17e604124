"""What a Proxy can do to a request, and patterns for the requests."""

import json
import re
import time

from .proxy import Reply
from .waiting import PATIENCE

WRITES = r"^(?!GET )"
LEASE = r"/leases\b"


def binds(pod=r"[^/]+"):
    return rf"^POST .*/pods/{pod}/binding"


def finalizers(claim=r"[^/]+"):
    return rf"^PATCH .*/resourceclaims/{claim}(\?|$)"


def allocations(claim=r"[^/]+"):
    """And their undoing."""
    return rf"^PATCH .*/resourceclaims/{claim}/status"


def lists(kind=r"\w+"):
    return rf"^GET .*/{kind}\?(?!.*watch=).*limit="


def watches(kind=r"\w+"):
    return rf"^GET .*/{kind}\?.*watch="


def answer(status, retry_after=None):
    """The server never sees the request."""
    body = {"kind": "Status", "status": "Failure", "code": status, "message": "made to fail"}
    headers = {"Retry-After": retry_after} if retry_after else {}
    return lambda request: Reply(status, json.dumps(body).encode(), headers)


def expire(request):
    """Ends a watch as the server does when its version is too old."""
    event = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}
    return Reply(200, json.dumps(event).encode() + b"\n", {})


def drop(request):
    """The connection breaks before the server has seen the request."""


def lose_answer(request):
    """The connection breaks after the server has acted."""
    request.forward()


def keep_silent(request):
    """The server acts, and berth is left to give up waiting."""
    request.forward()
    time.sleep(PATIENCE)


def delay(seconds):
    def fault(request):
        time.sleep(seconds)
        return request.forward()
    return fault


def with_query(name, value):
    """The server sees another value for a parameter that berth gave."""
    def fault(request):
        request.path = re.sub(rf"\b{name}=[^&]*", f"{name}={value}", request.path)
        return request.forward()
    return fault
