"""Each option of the rules between pods, in a scene that it alone decides.

In a scene, a pod labelled as MINE is tried on the node "here". "near" is in the same zone, and
"far" in another. Each scene differs in one thing from one above it.
"""

from .objects import node, pod
from .worlds import Probe, pin, term

MINE = {"app": "a", "revision": "2"}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def other(on="near", space=0, app="a", is_leaving=False, avoids=None):
    """A pod that runs. `space` picks from TEAMS, and `avoids` adds to its term of anti-affinity."""
    return {"on": on, "space": space, "app": app, "is_leaving": is_leaving, "avoids": avoids}


TAINTED = {"taints": [{"key": "reserved", "effect": "NoSchedule"}]}
ONLY_HERE = {"nodeSelector": {"place": "here"}}
RED = {"matchLabels": {"team": "red"}}
NOT_RED = {"matchExpressions": [term("team", "NotIn", "red")]}
B = {"labelSelector": {"matchLabels": {"app": "b"}}}

# Whether the pod fits, the other pods, and the arguments of Scene.
SCENES = {
    "spread": (False, [other()], {"spread": {}}),
    "spread, even": (True, [other(), other("far")], {"spread": {}}),
    "spread, even, too few domains": (False, [other(), other("far")],
                                      {"spread": {"minDomains": 3}}),
    "spread, wider skew": (True, [other()], {"spread": {"maxSkew": 2}}),
    "spread, as a wish": (True, [other()], {"spread": {"whenUnsatisfiable": "ScheduleAnyway"}}),
    "spread, terminating": (True, [other(is_leaving=True)], {"spread": {}}),
    "spread, other namespace": (True, [other(space=1)], {"spread": {}}),
    "spread, other revision": (True, [other()], {"spread": {"matchLabelKeys": ["revision"]}}),
    "spread, not of itself": (True, [other(app="b")], {"spread": B}),
    "spread, not of itself, by two": (False, [other(app="b")] * 2, {"spread": B}),
    "spread, empty selector": (True, [other()], {"spread": {"labelSelector": {}}}),
    "spread, selected": (True, [other("here")], {"spread": {}, "spec": ONLY_HERE}),
    "spread, selected, ignored": (False, [other("here")], {
        "spread": {"nodeAffinityPolicy": "Ignore"}, "spec": ONLY_HERE}),
    "spread, tainted": (False, [other()], {"spread": {}, "far": TAINTED}),
    "spread, tainted, honoured": (True, [other()], {
        "spread": {"nodeTaintsPolicy": "Honor"}, "far": TAINTED}),
    "spread, cordoned": (False, [other()], {"spread": {}, "far": {"unschedulable": True}}),

    "affinity": (True, [other(app="b")], {"near": [B]}),
    "affinity, far": (False, [other("far", app="b")], {"near": [B]}),
    "affinity, terminating": (True, [other(app="b", is_leaving=True)], {"near": [B]}),
    "affinity, other namespace": (False, [other(app="b", space=1)], {"near": [B]}),
    "affinity, namespace named": (True, [other(app="b", space=1)],
                                  {"near": [{**B, "spaces": [1]}]}),
    "affinity, own not named": (False, [other(app="b")], {"near": [{**B, "spaces": [1]}]}),
    "affinity, namespace selected": (True, [other(app="b", space=1)],
                                     {"near": [{**B, "namespaceSelector": RED}]}),
    "affinity, namespace not selected": (False, [other(app="b", space=2)],
                                         {"near": [{**B, "namespaceSelector": RED}]}),
    "affinity, any namespace": (True, [other(app="b", space=2)],
                                {"near": [{**B, "namespaceSelector": {}}]}),
    "affinity, other revision": (False, [other(app="b")],
                                 {"near": [{**B, "matchLabelKeys": ["revision"]}]}),
    "affinity, two terms by two pods": (False, [other(), other(app="b")], {"near": [{}, B]}),
    "affinity, the first of its kind": (True, [], {"near": [{}]}),
    "affinity, the second of its kind": (False, [other("far")], {"near": [{}]}),

    "anti-affinity": (False, [other()], {"away": [{}]}),
    "anti-affinity, far": (True, [other("far")], {"away": [{}]}),
    "anti-affinity, terminating": (False, [other(is_leaving=True)], {"away": [{}]}),
    "anti-affinity, other namespace": (True, [other(space=1)], {"away": [{}]}),
    "anti-affinity, namespace selected": (False, [other(space=1)],
                                          {"away": [{"namespaceSelector": RED}]}),
    "anti-affinity, same revision": (True, [other()], {"away": [{"matchLabelKeys": ["revision"]}]}),
    "anti-affinity, same app": (True, [other()], {"away": [{
        "labelSelector": {"matchExpressions": [term("revision", "Exists")]},
        "mismatchLabelKeys": ["app"]}]}),

    "avoided": (False, [other(avoids={})], {}),
    "avoided, far": (True, [other("far", avoids={})], {}),
    "avoided, terminating": (False, [other(avoids={}, is_leaving=True)], {}),
    "avoided, other namespace": (True, [other(space=1, avoids={})], {}),
    "avoided, namespace selected": (False, [other(space=2, avoids={"namespaceSelector": RED})], {}),
    "avoided, other revision": (True, [other(avoids={"matchLabelKeys": ["revision"]})], {}),
}

# kube-scheduler 1.34 takes a negative selector to match every namespace, which Kubernetes holds to
# be a bug: https://github.com/kubernetes/kubernetes/issues/141526.
MISJUDGED = {
    "affinity, namespace left out": (False, [other(app="b", space=1)],
                                     {"near": [{**B, "namespaceSelector": NOT_RED}]}),
    "anti-affinity, namespace left out": (True, [other(space=1)],
                                          {"away": [{"namespaceSelector": NOT_RED}]}),
}


class Scene:
    """Like a World, with one `probe`. `spread`, `near` and `away` add to a term for the app "a"."""

    def __init__(self, number, spaces, others, spread=None, near=(), away=(), far=(), spec=()):
        self._spaces, self._zone = spaces, f"s{number}.test/zone"
        self.things, self.leaving, self.finished = [], [], []
        for place, zone in {"here": "x", "near": "x", "far": "y"}.items():
            self.things.append(node(
                f"s{number}-{place}", labels={self._zone: zone, "place": place},
                resources=pin(number) if place == "here" else {},
                **dict(far if place == "far" else ())))
        for index, each in enumerate(others):
            self.things.append(pod(
                f"s{number}-p{index}", on=f"s{number}-{each['on']}", scheduler="other",
                namespace=spaces[each["space"]], labels={"app": each["app"], "revision": "1"},
                affinity=self._affinity((), [] if each["avoids"] is None else [each["avoids"]])))
            self.leaving += self.things[-1:] * each["is_leaving"]
        spreads = [] if spread is None else [
            self._term({"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **spread})]
        self.probe = Probe(
            pod(f"s{number}-probe", namespace=spaces[0], labels=MINE, resources=pin(number),
                affinity=self._affinity(near, away), topologySpreadConstraints=spreads,
                **dict(spec)), f"s{number}-here", set())

    def _term(self, options):
        made = {"topologyKey": self._zone, "labelSelector": {"matchLabels": {"app": "a"}},
                **options}
        if "spaces" in made:
            made["namespaces"] = [self._spaces[index] for index in made.pop("spaces")]
        return made

    def _affinity(self, near, away):
        return {"podAffinity": {REQUIRED: list(map(self._term, near))},
                "podAntiAffinity": {REQUIRED: list(map(self._term, away))}}
