"""Every change to one kind of object, in the server's order."""

import contextlib
import json
import re
import socket
import threading
import time
from typing import NamedTuple

from .api import BROKEN, Refused
from .waiting import eventually


class Change(NamedTuple):
    # etcd's revision. Clients may not compare these, but with one etcd they order all changes.
    version: int
    is_gone: bool
    thing: dict
    # It comes from a list, and may stand for several.
    is_listed: bool = False


def version_of(thing):
    return int(thing["metadata"]["resourceVersion"])


def uid_of(thing):
    return thing["metadata"]["uid"]


class History:
    """Watches `path` on a thread. `changes` only grows, and `now` holds the objects by uid."""

    def __init__(self, api, path):
        self.changes = []
        self.now = {}
        self._api, self._path = api, path
        self._is_closed = False
        self._socket = None
        self._take_list(api.get(path))
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def things(self):
        return list(self.now.copy().values())

    def catch_up(self):
        listed = self._api.get(self._path)
        versions = {uid_of(thing): version_of(thing) for thing in listed["items"]}
        newest = max(versions.values(), default=0)
        eventually(lambda: self._version >= newest and all(
            uid_of(thing) in versions or version_of(thing) > version_of(listed)
            for thing in self.things()), f"the watch of {self._path} to catch up")

    def close(self):
        self._is_closed = True
        while self._thread.is_alive():
            if self._socket:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(self._socket, socket.SHUT_RDWR)
            self._thread.join(0.05)

    def _note(self, version, is_gone, thing, is_listed=False):
        self.changes.append(Change(version, is_gone, thing, is_listed))
        if is_gone:
            del self.now[uid_of(thing)]
        else:
            self.now[uid_of(thing)] = thing

    def _take_list(self, listed):
        """What went is taken to have gone first, so that a gap raises no false alarm."""
        there = {uid_of(thing) for thing in listed["items"]}
        for thing in self.things():
            if uid_of(thing) not in there:
                self._note(self._version, True, thing)
        for thing in sorted(listed["items"], key=version_of):
            known = self.now.get(uid_of(thing))
            if not known or version_of(known) != version_of(thing):
                self._note(version_of(thing), False, thing, is_listed=True)
        self._version = version_of(listed)

    def _follow(self):
        while not self._is_closed:
            try:
                with contextlib.closing(self._api.connect(timeout=None)) as connection:
                    self._watch(connection)
            except (*BROKEN, Refused, json.JSONDecodeError):
                pass
            if not self._is_closed:
                time.sleep(0.1)

    def _watch(self, connection):
        connection.request("GET", f"{self._path}?watch=1&resourceVersion={self._version}",
                           headers=self._api.headers)
        self._socket = connection.sock
        reply = connection.getresponse()
        for line in reply if reply.status == 200 else ():
            event = json.loads(line)
            thing = event["object"]
            if event["type"] != "ERROR":
                self._note(version_of(thing), event["type"] == "DELETED", thing)
                self._version = version_of(thing)
            elif oldest := re.match(r"too old resource version: \d+ \((\d+)\)", thing["message"]):
                # A server that has restarted. Going on from the first moment that it knows loses
                # nothing that was written since.
                self._take_list(self._api.get(
                    f"{self._path}?resourceVersion={oldest[1]}&resourceVersionMatch=Exact"))
