"""The administrator's client."""

import http.client
import json
import queue
import ssl
from urllib.parse import urlsplit

from .waiting import PATIENCE

BROKEN = (OSError, http.client.HTTPException)


class Refused(Exception):
    def __init__(self, request, status, body):
        super().__init__(f"{request}: {status} {body}")
        self.status = status


class Api:
    """Keeps its connections open. Any thread may use it."""

    def __init__(self, folder):
        self.address = urlsplit((folder / "server").read_text()).netloc
        self.tls = ssl.create_default_context(cafile=folder / "ca.crt")
        self.headers = {"Authorization": "Bearer " + (folder / "admin.token").read_text()}
        self._idle = queue.SimpleQueue()
        self._kinds = {}

    def connect(self, timeout=PATIENCE):
        return http.client.HTTPSConnection(self.address, context=self.tls, timeout=timeout)

    def hang_up(self):
        """Closes the connections that are not in use."""
        while not self._idle.empty():
            self._idle.get().close()

    def exchange(self, method, path, body, kind, accept="application/json"):
        """Sends bytes of that content type. Returns the reply, and its bytes."""
        try:
            connection = self._idle.get_nowait()
        except queue.Empty:
            connection = self.connect()
        try:
            connection.request(method, path, body,
                               {**self.headers, "Content-Type": kind, "Accept": accept})
            reply = connection.getresponse()
            text = reply.read()
        except BROKEN:
            connection.close()
            raise
        self._idle.put(connection)
        return reply, text

    def ask(self, method, path, body=None):
        """Returns the status, and the JSON or else the text. A PATCH is a JSON merge patch."""
        reply, text = self.exchange(
            method, path, None if body is None else json.dumps(body).encode(),
            "application/merge-patch+json" if method == "PATCH" else "application/json")
        is_json = reply.headers.get_content_type() == "application/json"
        return reply.status, json.loads(text) if is_json else text.decode()

    def insist(self, method, path, body=None):
        status, answer = self.ask(method, path, body)
        if status // 100 != 2:
            raise Refused(f"{method} {path}", status, answer)
        return answer

    def get(self, path):
        return self.insist("GET", path)

    def find(self, path):
        """The object, or None."""
        try:
            return self.get(path)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    def items(self, path):
        return self.get(path)["items"]

    def create(self, collection, thing):
        return self.insist("POST", collection, thing)

    def patch(self, path, changes):
        return self.insist("PATCH", path, changes)

    def remove(self, path):
        """Of an object or a collection, at once, if it is there. It lifts any finalizers, since no
        controller runs that would."""
        status, left = self.ask("DELETE", path, {"gracePeriodSeconds": 0})
        if status == 404:
            return
        if status // 100 != 2:
            raise Refused(f"DELETE {path}", status, left)
        held = {f"{path.split('?')[0]}/{item['metadata']['name']}": item
                for item in left.get("items") or []}
        for where, thing in (held or {path: left}).items():
            # The server lifts a definition's own, once it has removed the objects of that kind.
            if thing["metadata"].get("finalizers") and "customresourcedefinitions" not in path:
                self._lift_finalizers(where)

    def _lift_finalizers(self, path):
        if self.ask("PATCH", path, {"metadata": {"finalizers": None}})[0] == 422:
            # A claim's opaque parameters must keep the spaces that they were sent with.
            thing = self.get(path)
            self.insist("PUT", path, {**thing, "metadata": {**thing["metadata"], "finalizers": []}})

    def collection_of(self, thing, space):
        """Where `thing` is to be made. `space` counts if it needs a namespace and names none."""
        version = thing["apiVersion"]
        root = "/api/v1" if version == "v1" else f"/apis/{version}"
        if (version, thing["kind"]) not in self._kinds:
            self._kinds.update({(version, kind["kind"]): kind
                                for kind in self.get(root)["resources"] if "/" not in kind["name"]})
        kind = self._kinds[version, thing["kind"]]
        if kind["namespaced"]:
            root += "/namespaces/" + thing["metadata"].get("namespace", space)
        return f"{root}/{kind['name']}"
