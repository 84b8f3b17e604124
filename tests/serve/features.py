"""What the tests of berth's features share, beyond the rig."""

import itertools

from rig import Case, eventually, node, pod, resource
from rig.plane import DEFINITIONS

VOLCANO = "scheduling.volcano.sh/v1beta1"
HOST = "kubernetes.io/hostname"
RACK = "example.com/rack"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
LONG_AGO = "2020-01-01T00:00:00Z"
PRIORITIES = {"low": {"value": 1}, "middle": {"value": 50}, "high": {"value": 100},
              "polite": {"value": 100, "preemptionPolicy": "Never"}}


def foreign(name, on, gpus=8, **like_pod):
    """Another scheduler's."""
    return pod(name, gpus, on=on, scheduler="default-scheduler", **like_pod)


def peers(app, key=HOST):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}


def pod_group(name, minimum, namespace=None, **spec):
    return resource(VOLCANO, "PodGroup", name, namespace=namespace,
                    spec={"minMember": minimum, **spec})


def members(group, count, task="worker", **like_pod):
    """As Volcano's job controller makes them."""
    return [pod(f"{group}-{task}-{rank}", **like_pod,
                annotations={"scheduling.k8s.io/group-name": group, "volcano.sh/task-spec": task,
                             "volcano.sh/task-index": str(rank)})
            for rank in range(count)]


def queue(name, **spec):
    return resource(VOLCANO, "Queue", name, spec=spec)


class Feature(Case):
    """With `needs_priorities`, the classes of PRIORITIES exist."""

    needs_priorities = False
    _sentinels = itertools.count()

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        if cls.needs_crds:
            cls.age_definitions()
        classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
        for name, fields in PRIORITIES.items() if cls.needs_priorities else ():
            cls.api.create(classes, {"metadata": {"name": name}, **fields})
            cls.addClassCleanup(cls.api.remove, f"{classes}/{name}")
            # Admission looks for the class in a cache.
            eventually(lambda: cls.api.ask("POST", "/api/v1/namespaces/default/pods?dryRun=All",
                                           pod("probe", priorityClassName=name))[0] == 201, name)

    @classmethod
    def age_definitions(cls):
        """The server delays the making of each object whose kind is under five seconds old."""
        for definition in cls.api.items(DEFINITIONS):
            conditions = [{**one, "lastTransitionTime": LONG_AGO}
                          for one in definition["status"]["conditions"]]
            cls.api.patch(f"{DEFINITIONS}/{definition['metadata']['name']}/status",
                          {"status": {"conditions": conditions}})

    def setUp(self):
        super().setUp()
        # For sentinels alone, so that it is never full or reserved.
        self.add(node("spare", gpus=0, taints=[{"key": "spare", "effect": "NoSchedule"}]))

    def settle(self):
        """Returns once berth has bound a new pod that asks for nothing, and so has acted on every
        earlier change to a pod."""
        sentinel = pod(f"sentinel-{next(self._sentinels)}", 0, nodeSelector={HOST: "spare"},
                       tolerations=[{"key": "spare", "operator": "Exists"}])
        self.await_bound(self.add(sentinel))

    def assert_unbound(self, *pods):
        self.settle()
        self.assertEqual([self.node_of(one) for one in pods], [None] * len(pods))

    def await_verdicts(self, pods, reason, saying=""):
        for one in pods:
            self.await_verdict(one, reason, saying)

    def await_split(self, pods, bound, reason):
        """Waits until so many are bound and the rest wait for that reason, and returns both."""
        def split():
            waiting = [one for one in pods
                       if (verdict := self.verdict_of(one)) and verdict.reason == reason]
            placed = [one for one in pods if self.node_of(one)]
            self.assertLessEqual(len(placed), bound)
            return (len(placed), len(waiting)) == (bound, len(pods) - bound) and (placed, waiting)

        return eventually(split, lambda: f"{bound} to be bound and the rest to be {reason}: "
                                         f"{[self.verdict_of(one) for one in pods]}")

    def await_event(self, pod, reason):
        return eventually(lambda: self.events_of(pod, reason), f"the event {reason}")[0]

    def change(self, thing, **fields):
        self.api.patch(self.path_of(thing), fields)

    def change_status(self, thing, **status):
        self.api.patch(self.path_of(thing) + "/status", {"status": status})

    def finish(self, *pods):
        for one in pods:
            self.set_phase(one, "Succeeded")

    def queue_file(self, text):
        (self.folder / "queues.yaml").write_text(text)
        return self.folder / "queues.yaml"
