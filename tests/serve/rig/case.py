"""The base of every test."""

import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from .api import Refused
from .checker import Checker
from .kubelet import kubelet
from .objects import GPU
from .plane import UNAVAILABLE, Plane
from .process import Berth
from .proxy import Proxy
from .waiting import eventually


class Verdict(NamedTuple):
    reason: str
    message: str


def verdict_in(pod):
    """Why the pod waits, or None if it is bound or has not been told."""
    for condition in pod["status"].get("conditions", []):
        if (condition["type"], condition["status"]) == ("PodScheduled", "False"):
            return Verdict(condition.get("reason", ""), condition.get("message", ""))
    return None


def name_of(pod):
    return pod if isinstance(pod, str) else pod["metadata"]["name"]


class Case(unittest.TestCase):
    """A test has the control plane to itself, a new namespace `space`, a scratch `folder`, and a
    `checker` that fails it for an overcommitted node or a half-bound gang. What it adds is removed.

    Where a method takes a pod, that is the object or the name of one in `space`.
    """

    needs_crds = False

    @classmethod
    def setUpClass(cls):
        cls.plane = Plane.shared()
        cls.api = cls.plane.api
        if cls.needs_crds:
            cls.enterClassContext(cls.plane.crds())

    def run(self, result=None):
        """Shows the logs of a test that fails."""
        self._berths = []
        before = len(result.failures) + len(result.errors)
        super().run(result)
        if len(result.failures) + len(result.errors) > before:
            print(*(berth.story() for berth in self._berths), sep="", end="", file=sys.stderr)
        return result

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self._spaces, self._added, self._proxies = [], [], []
        self.addCleanup(self._remove_all)
        self.space = self.new_namespace()
        self.checker = Checker(self.api)
        self.addCleanup(self.checker.close)
        self.addCleanup(lambda: self.assertEqual(self.checker.overcommits(), []))

    def tearDown(self):
        for proxy in self._proxies:
            proxy.heal()
        # berth still runs, and may be in the middle of a start.
        eventually(lambda: not self.checker.half_bound(),
                   lambda: f"an end to this: {self.checker.half_bound()}")

    def _empty(self, space):
        self.api.remove(f"/api/v1/namespaces/{space}/pods")

    def _remove_all(self):
        for space in self._spaces:
            self._empty(space)
        self.api.remove("/api/v1/nodes")
        for path in reversed(self._added):
            self.api.remove(path)
        # No controller empties a namespace. Its events are left to expire.
        for space in self._spaces:
            path = f"/api/v1/namespaces/{space}"
            self.api.remove(f"{path}/configmaps")
            self.api.remove(f"/apis/coordination.k8s.io/v1/namespaces/{space}/leases")
            self.api.insist("PUT", f"{path}/finalize", {**self.api.insist("DELETE", path),
                                                        "spec": {}})

    # Making things.

    def new_namespace(self, labels=None):
        made = self.api.create("/api/v1/namespaces",
                               {"metadata": {"generateName": "test-", "labels": labels}})
        self._spaces.append(name_of(made))
        return name_of(made)

    def add(self, *things):
        """Makes objects of any kinds, in order, and returns the last as it is stored."""
        made = None
        for thing in things:
            collection = self.api.collection_of(thing, self.space)
            made = eventually(lambda: self._try_to_make(collection, thing), "a priority class")
            if thing["kind"] not in ("Pod", "Node"):
                self._added.append(f"{collection}/{name_of(made)}")
        return made

    def _try_to_make(self, collection, thing):
        """Admission looks for a pod's priority class in a cache, which a new one has to reach."""
        try:
            return self.api.create(collection, thing)
        except Refused as refusal:
            if "no PriorityClass" not in str(refusal):
                raise
            return None

    def add_many(self, things):
        """Sooner, and in no order."""
        with ThreadPoolExecutor(4) as threads:
            return list(threads.map(self.add, things))

    def berth(self, *flags, kubeconfig=None, until="leading", env=None):
        """Starts one, with its Lease in `space`, and waits for the message `until` if any."""
        flags = [str(flag) for flag in flags]
        if not any(flag.split("=")[0] == "--namespace" for flag in flags):
            flags += ["--namespace", self.space]
        berth = Berth("--kubeconfig", kubeconfig or self.plane.kubeconfig, *flags, env=env)
        self._berths.append(berth)
        self.addCleanup(berth.close)
        if until:
            berth.await_message(until)
        return berth

    def new_proxy(self):
        """Make it before the berth that is to use its `kubeconfig`."""
        self._proxies.append(Proxy(self.api, self.folder))
        self.addCleanup(self._proxies[-1].close)
        return self._proxies[-1]

    def start_kubelet(self):
        """From now on, a pod that is deleted or evicted soon goes."""
        self.enterContext(kubelet(self.api, self.checker.pods))

    def start_kube_scheduler(self):
        self.enterContext(self.plane.kube_scheduler())

    # Changing them.

    def path_of(self, thing):
        """Of a pod, or of an object of any kind."""
        if isinstance(thing, str):
            return f"/api/v1/namespaces/{self.space}/pods/{thing}"
        collection = self.api.collection_of({"apiVersion": "v1", "kind": "Pod", **thing},
                                            self.space)
        return f"{collection}/{name_of(thing)}"

    def remove(self, *things):
        """At once."""
        for thing in things:
            self.api.remove(self.path_of(thing))

    def terminate(self, pod):
        """Deletes it as a user does. If it is bound, it stays until a kubelet ends it."""
        self.api.insist("DELETE", self.path_of(pod))

    def set_phase(self, pod, phase):
        self.api.patch(self.path_of(pod) + "/status", {"status": {"phase": phase}})

    def set_gpus(self, node, count):
        self.api.patch(f"/api/v1/nodes/{node}/status",
                       {"status": {"allocatable": {GPU: str(count)}}})

    def bind(self, pod, node):
        """As another scheduler would."""
        self.api.create(self.path_of(pod) + "/binding",
                        {"metadata": {"name": name_of(pod)}, "target": {"name": node}})

    # Looking at them.

    def read(self, thing):
        """As it is now, or None."""
        return self.api.find(self.path_of(thing))

    def pods(self):
        """Those in `space`, by name."""
        return {name_of(pod): pod
                for pod in self.api.items(f"/api/v1/namespaces/{self.space}/pods")}

    def node_of(self, pod):
        return self.api.get(self.path_of(pod))["spec"].get("nodeName")

    def verdict_of(self, pod):
        return verdict_in(self.api.get(self.path_of(pod)))

    def is_leaving(self, pod):
        """Whether it is terminating or gone."""
        found = self.read(pod)
        return not found or "deletionTimestamp" in found["metadata"]

    def events_of(self, pod, reason=None):
        events = self.api.items(f"/apis/events.k8s.io/v1/namespaces/{self.space}/events"
                                f"?fieldSelector=regarding.name={name_of(pod)}")
        return [event for event in events if reason in (None, event["reason"])]

    def await_bound(self, *pods):
        """Returns their nodes."""
        return [eventually(lambda: self.node_of(pod),
                           lambda: f"{name_of(pod)} to be bound; it has {self.verdict_of(pod)}")
                for pod in pods]

    def await_verdict(self, pod, reason=None, saying=""):
        """Waits until the pod is told to wait, for that reason and with those words if given."""
        def told():
            now = self.api.get(self.path_of(pod))
            self.assertIsNone(now["spec"].get("nodeName"), f"{name_of(pod)} should wait")
            verdict = verdict_in(now)
            fits = verdict and reason in (None, verdict.reason) and saying in verdict.message
            return verdict if fits else None

        return eventually(told, lambda: f"{name_of(pod)} to be told {reason} {saying!r}; "
                                        f"it has {self.verdict_of(pod)}")


def main():
    """Runs the file's tests. If any was skipped, so is the file in CTest's eyes."""
    result = unittest.main(exit=False).result
    sys.exit(1 if not result.wasSuccessful() else UNAVAILABLE if result.skipped else 0)
