"""Nodes of HAMi's, and its device plugin's side of the protocol.

    plugin = start_plugin(self)
    self.add(hami_node("n1", gpus=2), pod("p", resources=share(memory=3000, cores=30)))
    self.berth()
    self.assertEqual(plugin.await_served("p"), [[Share(uuid_of("n1", 0), 3000, 30)]])
"""

import contextlib
import json
import threading
from typing import NamedTuple

from .amounts import holds_room
from .api import BROKEN, Refused
from .hami_rules import (ALLOCATED, LOCK, PHASE, REGISTER, TO_ALLOCATE, asks_for_gpus, breaches,
                         holder_of, marks_of, slots_in)
from .history import uid_of
from .objects import node
from .waiting import eventually

A10 = "NVIDIA A10"


class Share(NamedTuple):
    uuid: str
    memory: int
    cores: int


def uuid_of(on, index):
    return f"GPU-{on}-{index}"


def card(on, index, **fields):
    """As the plugin registers it. `fields` is such as `devmem=81920` or `health=False`."""
    return {"id": uuid_of(on, index), "index": index, "count": 10, "devmem": 24576, "devcore": 100,
            "type": A10, "numa": index // 4, "mode": "hami-core", "health": True, **fields}


def register(cards, old=False):
    """Backwards, since the plugin's order means nothing. `old` is the form of before 2.8."""
    if old:
        return "".join("{id},{count},{devmem},{devcore},{type},{numa},{},{index},{mode}:".format(
            json.dumps(one["health"]), **one) for one in reversed(cards))
    return json.dumps([{key: value for key, value in one.items() if value}
                       for one in reversed(cards)])


def hami_node(name, gpus=8, old=False, score=None, annotations=None, **like_node):
    """`gpus` is a number or a list of cards. `score` gives that of a pair, by their indexes."""
    cards = [card(name, index) for index in range(gpus)] if isinstance(gpus, int) else gpus
    marks = {REGISTER: register(cards, old), **(annotations or {})}
    if score:
        marks["hami.io/node-nvidia-score"] = json.dumps([
            {"uuid": a["id"],
             "score": {b["id"]: score(a["index"], b["index"]) for b in cards if b is not a}}
            for a in cards])
    return node(name, sum(one["count"] for one in cards if one["health"]), annotations=marks,
                **like_node)


def share(memory=None, percent=None, cores=None):
    """The `resources` of a pod or a container, for each of its GPUs."""
    asked = {"gpumem": memory, "gpumem-percentage": percent, "gpucores": cores}
    return {f"nvidia.com/{name}": str(amount) for name, amount in asked.items()
            if amount is not None}


class Plugin:
    """Of all nodes. The kubelet tells a plugin no pod, so it serves the one that the lock names.

    Set `init_slots` to False for HAMi 2.8. `excused` holds the names of the pods that a test binds
    by itself.
    """

    def __init__(self, case):
        self.init_slots = True
        self.excused = set()
        self._case, self._api = case, case.api
        self._served = set()
        self._turn = threading.Lock()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self):
        self._done.set()
        self._thread.join()

    def paused(self):
        """A block in which it serves no pod."""
        return self._turn

    def breaches(self):
        """A line for each, in all that the API server has seen."""
        return breaches(self._case.checker, self.init_slots, self.excused)

    def locks(self):
        """The pod's name in each, by node."""
        return {one["metadata"]["name"]: holder_of(one)[1]
                for one in self._api.items("/api/v1/nodes") if LOCK in marks_of(one)}

    def await_served(self, pod):
        """Returns the shares in each of its slots."""
        case = self._case
        eventually(lambda: uid_of(case.read(pod)) in self._served,
                   lambda: f"a pod to be served; it has {case.verdict_of(pod)} and "
                           f"{marks_of(case.read(pod))}, and the locks are {self.locks()}")
        return [[Share(*one) for one in slot]
                for slot in slots_in(marks_of(case.read(pod))[ALLOCATED])]

    def _run(self):
        while not self._done.is_set():
            with self._turn:
                for pod in self._case.checker.pods.things():
                    if (uid_of(pod) not in self._served and holds_room(pod) and asks_for_gpus(pod)
                            and PHASE in marks_of(pod)):
                        # It is tried again, after a conflict or once the server is back.
                        with contextlib.suppress(*BROKEN, Refused):
                            self._serve(pod)
            self._done.wait(0.01)

    def _serve(self, pod):
        meta = pod["metadata"]
        node_path = f"/api/v1/nodes/{pod['spec']['nodeName']}"
        locked = self._api.get(node_path)
        if holder_of(locked) == (meta["namespace"], meta["name"]):
            emptied = ";" * marks_of(pod).get(TO_ALLOCATE, "").count(";")
            self._api.patch(f"/api/v1/namespaces/{meta['namespace']}/pods/{meta['name']}", {
                "metadata": {"uid": meta["uid"],
                             "annotations": {TO_ALLOCATE: emptied, PHASE: "success"}}})
            self._api.patch(node_path, {"metadata": {
                "resourceVersion": locked["metadata"]["resourceVersion"],
                "annotations": {LOCK: None}}})
        # Without the lock it would have been given another pod's GPUs, and `breaches` says so.
        self._served.add(uid_of(pod))


def start_plugin(case):
    """Runs one for the rest of a test, which then fails for any breach of the protocol."""
    plugin = Plugin(case)
    case.addCleanup(lambda: case.assertEqual(plugin.breaches(), []))
    case.addCleanup(plugin.close)
    return plugin
