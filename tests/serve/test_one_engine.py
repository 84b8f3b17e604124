"""The same arrivals and departures go to `berth simulate` and to `berth serve`, one at a time, and
every worker must get the same node and, where a scheduler can choose them, the same GPUs."""

import csv
import json
import random
import subprocess
from typing import NamedTuple

from rig import PROGRAM, DeviceCase, gang, main, node, pod
from rig.case import name_of
from rig.devices import ask, dra_node, template, uses
from rig.hami import card, hami_node, share, start_plugin
from rig.seed import LENGTH, SEED

# Their CPUs. Unlike nodes give a policy more to weigh.
NODES = {"n0": 64, "n1": 64, "n2": 48, "n3": 96, "n4": 64}
JOBS = 50 * LENGTH
# Between two arrivals. It leaves each job a moment of its own at which to end.
GAP = JOBS + 1
WHOLE = [1, 1, 1, 2, 2, 3, 4, 8]
SHARES = [0.25, 0.25, 0.5, 0.5, 0.75]
# A GPU of this size is divided exactly by each share.
GPU_GIB = 32


class Job(NamedTuple):
    name: str
    submit: int
    duration: int
    workers: int
    gpus: float
    cpus: int
    memory_gib: int


def jobs_of(draw, sizes, workers):
    """They offer somewhat more than the nodes hold. No two events fall together."""
    mean = sum(sizes) / len(sizes) * sum(workers) / len(workers)
    for number in range(JOBS):
        gpus = draw.choice(sizes)
        lasts = draw.randrange(1, round(2.6 * 8 * len(NODES) / mean))
        yield Job(f"j{number}", GAP * number, GAP * lasts + number + 1, draw.choice(workers),
                  gpus, max(1, round(gpus * draw.choice([2, 6, 8]))), round(gpus * 48))


def output_of(*words):
    return subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True,
                          check=True).stdout


class Scenes:
    """A subclass says how GPUs are offered and asked for, and which ones a pod got."""

    sizes = WHOLE
    machine = ""

    def simulate(self, jobs, *flags):
        tables = {
            "cluster": [("name", "gpus", "cpus", "memory", "topology"),
                        *((name, 8, cpus, "512Gi", self.machine) for name, cpus in NODES.items())],
            "jobs": [Job._fields, *jobs]}
        for name, rows in tables.items():
            with (self.folder / f"{name}.csv").open("w") as file:
                csv.writer(file).writerows(rows)
        log = self.folder / "log.jsonl"
        output_of("simulate", *(f"--{name}={self.folder / name}.csv" for name in tables),
                  "--log", log, *flags)
        return list(map(json.loads, log.read_text().splitlines()))

    def pods_of(self, job):
        asked = {"cpu": job.cpus, "memory": f"{job.memory_gib}Gi", **self.asking(job.gpus)}
        if job.workers == 1:
            return [pod(job.name, **asked)]
        members = gang(job.name, job.workers, **asked)
        for rank, member in enumerate(members):
            member["metadata"]["annotations"]["berth/rank"] = str(rank)
        return members

    def replay(self, jobs, log, *flags):
        """Each event is over before the next begins."""
        self.add(*(each for name, cpus in NODES.items() for each in self.offering(name, cpus)))
        self.berth(*flags)
        pods = {job.name: self.pods_of(job) for job in jobs}
        arrivals = [{"time": job.submit, "event": "arrive", "job": job.name} for job in jobs]
        starts = {event["job"]: event["time"] for event in log if event["event"] == "start"}
        last = max(starts.values())
        for event in sorted(arrivals + log, key=lambda event: event["time"]):
            members = pods[event["job"]]
            if event["event"] == "arrive":
                self.add(*members)
                if starts[event["job"]] > event["time"]:
                    self.await_verdict(members[0])
            elif event["event"] == "start":
                self.assert_placed(members, event)
            elif event["time"] <= last:
                self.remove(*members)
                self.await_no_leak()
        self.assertEqual(len(self.checker.binds()), sum(job.workers for job in jobs))

    def assert_placed(self, members, event):
        nodes = self.await_bound(*members)
        self.assertEqual(nodes, [worker["node"] for worker in event["workers"]],
                         f"seed {SEED}: {event}")
        self.assert_gpus(members, event)

    def assert_gpus(self, members, event):
        self.assertEqual([sorted(self.gpus_of(name_of(member))) for member in members],
                         [sorted(worker["gpus"]) for worker in event["workers"]],
                         f"seed {SEED}: {event}")

    def test_lone_pods_and_gangs_that_fit_when_they_come(self):
        jobs = list(jobs_of(random.Random(SEED), self.sizes, [1, 1, 1, 1, 2, 3]))
        # A policy learns from a job that is dropped too, so leaving one out may drop another.
        while dropped := {event["job"] for event in self.simulate(jobs, "--no-wait")
                          if event["event"] == "drop"}:
            jobs = [job for job in jobs if job.name not in dropped]
        self.assertGreater(len(jobs), JOBS / 2)
        self.replay(jobs, self.simulate(jobs))


class Waits:
    def test_lone_pods_that_wait_their_turn(self):
        """The default order weighs how long jobs have waited, which a replay cannot keep."""
        jobs = list(jobs_of(random.Random(f"{SEED} waits"), self.sizes, [1]))
        flags = "--order", "skip"
        log = self.simulate(jobs, *flags)
        self.assertTrue(any(event["time"] % GAP for event in log if event["event"] == "start"))
        self.replay(jobs, log, *flags)


class Plugin(Scenes, Waits, DeviceCase):
    def offering(self, name, cpus):
        return [node(name, cpu=cpus)]

    def asking(self, gpus):
        return {"gpus": gpus}

    def assert_gpus(self, members, event):
        """The kubelet chooses them."""


class Claims(Scenes, Waits, DeviceCase):
    machine = "dgx-1"
    like_gpu = {"product": "Tesla V100-SXM2-32GB", "memory": f"{GPU_GIB}Gi"}

    def setUp(self):
        super().setUp()
        self.templates = {
            size: self.add(template(f"t{number}", ask(count=size) if size >= 1 else
                                    ask(capacity={"memory": f"{size * GPU_GIB:.0f}Gi"})))
            for number, size in enumerate(set(self.sizes))}

    def offering(self, name, cpus):
        return dra_node(name, cpu=cpus, like_gpu=self.like_gpu,
                        annotations={"berth/links": self.machine})

    def asking(self, gpus):
        return uses(self.templates[gpus])

    def gpus_of(self, name):
        return [int(device.removeprefix("gpu-")) for device in self.devices_of(name)]


class SharedClaims(Claims):
    sizes = WHOLE + SHARES * 2
    machine = "bridged-pairs"
    like_gpu = {"product": "NVIDIA A40", "memory": f"{GPU_GIB}Gi", "allowMultipleAllocations": True}
    test_lone_pods_that_wait_their_turn = None


class Hami(Scenes, DeviceCase):
    sizes = WHOLE + SHARES * 2
    machine = "dgx-1"

    def setUp(self):
        super().setUp()
        self.plugin = start_plugin(self)

    def offering(self, name, cpus):
        cards = [card(name, index, devmem=1024 * GPU_GIB) for index in range(8)]
        return [hami_node(name, cards, cpu=cpus, annotations={"berth/links": self.machine})]

    def asking(self, gpus):
        return {"gpus": gpus} if gpus >= 1 else {"resources": share(percent=round(100 * gpus))}

    def gpus_of(self, name):
        return [int(one.uuid.split("-")[-1]) for one in self.plugin.await_served(name)[0]]


if __name__ == "__main__":
    main()
