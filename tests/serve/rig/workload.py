"""Users, controllers and nodes that do things at random."""

import itertools
from collections import Counter, defaultdict

from .amounts import allocatable, holds_room, request
from .case import name_of
from .device_pools import DevicePools, has_wish
from .objects import URGENT, gang, node, pod

NODES = [f"n{number}" for number in range(8)]
# About twice what the nodes hold, so that some always wait.
MOST_PODS = 80


def jobs_of(pods):
    """The pods that are not terminating, by their gang or their own name."""
    jobs = defaultdict(list)
    for each in pods:
        if "deletionTimestamp" not in each["metadata"]:
            marks = each["metadata"].get("annotations", {})
            jobs[marks.get("berth/gang", name_of(each))].append(each)
    return jobs


def waiting_in(job):
    return [each for each in job if "nodeName" not in each["spec"]]


def can_start(job, nodes, pods, stock):
    """Whether the job's next step fits in what is free. A job's pods are all alike, and tolerate
    the taints of just those nodes whose devices, in `stock`, they wish for."""
    waiting = waiting_in(job)
    marks = job[0]["metadata"].get("annotations", {})
    size = marks.get("berth/gang-size", "1")
    if not waiting or not size.isdigit():
        return False
    selector = job[0]["spec"].get("nodeSelector", {}).items()
    free = {name_of(each): allocatable(each) for each in nodes
            if not each["spec"].get("unschedulable")
            and ("taints" in each["spec"]) == has_wish(job[0])
            and selector <= each["metadata"]["labels"].items()}
    for each in filter(holds_room, pods):
        free.get(each["spec"]["nodeName"], Counter()).subtract(request(each))
    seats = sum(max(0, min(stock.seats(job[0], on),
                           *(room[name] // amount for name, amount in request(job[0]).items())))
                for on, room in free.items())
    needed = max(1, int(size) - (len(job) - len(waiting)))
    return min(seats, len(waiting)) >= needed


class Workload:
    """Acts through a Case. Its draws follow from the seed, though what they fall on depends on how
    far berth has come."""

    def __init__(self, case, random):
        self.case, self.random = case, random
        self._serial = itertools.count()
        self._templates = {}
        case.add(URGENT, *map(self.node, NODES))
        self.pools = DevicePools(case)

    def node(self, name):
        return node(name, cpu=32, labels={"zone": "ab"[NODES.index(name) % 2]},
                    resources={"pods": 6})

    def step(self):
        weights = {self.submit_pod: 10, self.submit_gang: 5, self.end_job: 9, self.delete_pod: 3,
                   self.replace_member: 2, self.submit_malformed: 0.5, self.toggle_node: 1,
                   self.resize_node: 1, self.cordon_node: 0.5, self.republish: 1}
        deed = self.random.choices(list(weights), weights.values())[0]
        (self.end_job if len(self.case.checker.pods.now) > MOST_PODS else deed)()

    def any_of(self, options):
        """It takes one draw, however many there are."""
        draw = self.random.random()
        return options[int(draw * len(options))] if options else None

    def shape(self):
        plain = {"gpus": self.any_of([0, 1, 1, 1, 2, 2, 4, 8]),
                 "nodeSelector": self.any_of([{}, {}, {}, {"zone": "a"}])}
        return {**self.any_of([plain, self.any_of(self.pools.shapes)]),
                "cpu": self.any_of([1, 4, 12]),
                "priorityClassName": self.any_of([None] * 5 + ["urgent"])}

    def submit_pod(self):
        self.case.add(pod(f"p{next(self._serial)}", **self.shape()))

    def submit_malformed(self):
        self.case.add(pod(f"p{next(self._serial)}", annotations={"berth/gang-size": "some"}))

    def submit_gang(self):
        name, size = f"g{next(self._serial)}", self.any_of([2, 2, 3, 4])
        members = gang(name, size, count=size + self.any_of([0, 0, 0, 1, -1]), **self.shape())
        self._templates[name] = members[0]
        self.case.add(*members)

    def jobs(self):
        return jobs_of(self.case.pods().values())

    def replace_member(self):
        """As a controller does, for a gang that is short."""
        name = self.any_of([
            name for name, job in self.jobs().items() if name in self._templates
            and len(job) < int(job[0]["metadata"]["annotations"]["berth/gang-size"])])
        if name:
            template = self._templates[name]
            self.case.add({**template, "metadata": {**template["metadata"],
                                                    "name": f"{name}-r{next(self._serial)}"}})

    def end_job(self):
        job, how = self.any_of(list(self.jobs().values())), self.any_of(["Succeeded", "Failed", ""])
        for each in job or ():
            path = self.case.path_of(each)
            # berth may have evicted it meanwhile.
            if how and holds_room(each):
                self.case.api.ask("PATCH", f"{path}/status", {"status": {"phase": how}})
            self.case.api.ask("DELETE", path)

    def delete_pod(self):
        name, job = self.any_of(list(self.jobs().items())) or (None, [])
        if victim := self.any_of(job):
            # A later leader cannot tell this from a gang that ran whole and then lost a pod.
            self.case.checker.excused.add(name)
            self.case.remove(victim)

    def plain_nodes(self):
        return [each for each in self.case.api.items("/api/v1/nodes") if name_of(each) in NODES]

    def any_node(self):
        return self.any_of(self.plain_nodes())

    def republish(self):
        self.pools.republish(self.any_of)

    def toggle_node(self):
        there = set(map(name_of, self.plain_nodes()))
        name = self.any_of(NODES)
        if len(there) < len(NODES) - 1:
            name = min(set(NODES) - there)
        (self.case.remove if name in there else self.case.add)(self.node(name))

    def resize_node(self):
        self.case.set_gpus(name_of(self.any_node()), self.any_of([4, 7, 8, 8]))

    def cordon_node(self):
        self.case.api.patch(f"/api/v1/nodes/{name_of(self.any_node())}",
                            {"spec": {"unschedulable": self.any_of([True, False, False])}})
