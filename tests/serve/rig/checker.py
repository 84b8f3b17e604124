"""Judges a scheduler by what the API server saw, which itself checks no capacity."""

import contextlib
import math
from collections import Counter, defaultdict

from .amounts import allocatable, holds_room, request
from .history import History, uid_of, version_of

VOLCANO = "/apis/scheduling.volcano.sh/v1beta1"
PLUGINS = "/apis/scheduling.x-k8s.io/v1alpha1"
KUEUE = "kueue.x-k8s.io/pod-group-"


def gang_of(pod):
    """(namespace, name, minimum), or None. In place of the minimum may stand the API of the
    PodGroup that has it."""
    meta = pod["metadata"]
    marks = {**meta.get("labels", {}), **meta.get("annotations", {})}
    if marks.get(KUEUE + "fast-admission") == "true":
        return None
    owner = next((owner["name"] for owner in meta.get("ownerReferences", [])), None)
    for name, size in ((marks.get("scheduling.k8s.io/group-name"), VOLCANO),
                       (marks.get("scheduling.x-k8s.io/pod-group"), PLUGINS),
                       (marks.get(KUEUE + "name"), marks.get(KUEUE + "total-count")),
                       (marks.get("berth/gang", owner), marks.get("berth/gang-size"))):
        if name and size:
            return meta["namespace"], name, size
    return None


class Checker:
    """A bind is a pod's getting a node. A pod that is made on one is only a fact.

    `excused` holds the names of the gangs that a test may leave half bound.
    """

    def __init__(self, api):
        self.excused = set()
        self._races = []
        self._api = api
        self.nodes = History(api, "/api/v1/nodes")
        self.pods = History(api, "/api/v1/pods")

    def close(self):
        self.nodes.close()
        self.pods.close()

    @contextlib.contextmanager
    def racing(self):
        """For when nodes shrink while binds are under way: a bind may go by any size that its node
        has had within this block."""
        race = [version_of(self._api.get("/api/v1/nodes")), math.inf]
        self._races.append(race)
        yield
        race[1] = version_of(self._api.get("/api/v1/pods"))

    def replay(self):
        """Yields each change to a pod, and whether it is a bind."""
        self.pods.catch_up()
        unbound = set()
        for change in self.pods.changes[:]:
            uid, has_node = uid_of(change.thing), "nodeName" in change.thing["spec"]
            yield change, has_node and uid in unbound
            (unbound.discard if has_node else unbound.add)(uid)

    def binds(self):
        """(pod's name, node's name), in order."""
        return [(change.thing["metadata"]["name"], change.thing["spec"]["nodeName"])
                for change, is_bind in self.replay() if is_bind]

    def overcommits(self):
        """A line for each bind that took a node above its allocatable."""
        self.nodes.catch_up()
        versions = defaultdict(list)
        for change in self.nodes.changes[:]:
            versions[change.thing["metadata"]["name"]].append(change)
        found, held, used = [], {}, defaultdict(Counter)
        for change, is_bind in self.replay():
            pod, where = change.thing, change.thing["spec"].get("nodeName")
            used[where] -= held.pop(uid_of(pod), Counter())
            if holds_room(pod) and not change.is_gone:
                held[uid_of(pod)] = request(pod)
                used[where] += held[uid_of(pod)]
                if is_bind:
                    room = self._room(versions[where], change)
                    found += [f"binding {pod['metadata']['name']} took {where} to "
                              f"{used[where][name]} {name} of {room[name]}"
                              for name in held[uid_of(pod)] if used[where][name] > room[name]]
        return found

    def _room(self, versions, bind):
        """A node that is gone keeps its last size: no scheduler can rule that race out."""
        room = Counter()
        since = next((start for start, end in self._races if start < bind.version <= end), math.inf)
        for change in reversed(versions):
            if change.version < bind.version:
                room |= allocatable(change.thing)
                if change.version <= since:
                    break
        return room

    def half_bound(self):
        """A line for each gang that holds room though fewer than its minimum were ever bound in
        this run of it. One that started whole and then lost a pod may run on."""
        started, running, judged = defaultdict(set), defaultdict(set), set()
        finished = defaultdict(set)
        for change, is_bind in self.replay():
            pod, uid, key = change.thing, uid_of(change.thing), gang_of(change.thing)
            if not key or "nodeName" not in pod["spec"]:
                continue
            is_there = not change.is_gone and "deletionTimestamp" not in pod["metadata"]
            has_succeeded = pod["status"].get("phase") == "Succeeded"
            (finished[key].add if is_there and has_succeeded else finished[key].discard)(uid)
            if is_bind:
                judged.add(key)
            if is_there and holds_room(pod):
                started[key] |= {uid} | finished[key]
                running[key].add(uid)
            else:
                running[key].discard(uid)
                if not running[key]:
                    started[key].clear()
        return [f"the gang {key[1]} has {len(started[key])} of {minimum} pods bound"
                for key in sorted(judged) if running[key] and key[1] not in self.excused
                and len(started[key]) < (minimum := self._minimum(*key))]

    def _minimum(self, space, name, size):
        if size not in (VOLCANO, PLUGINS):
            return int(size) if size.strip().isdigit() else 0
        group = self._api.find(f"{size}/namespaces/{space}/podgroups/{name}") or {}
        return group.get("spec", {}).get("minMember", 0)
