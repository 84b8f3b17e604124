"""berth beside kube-scheduler tuned to pack GPUs, in turn on one API server and the same pods.

Every pod is pending before the scheduler's process starts. Neither elects a leader. A bind is timed
when a watch of this script's shows it. Each figure is the median of the rounds.

  from the start        pods over the time from starting the process to the last bind
  from the first bind   the other pods over the time from the first bind to the last
  to the last event     as from the start, but until the scheduler has written its events too
  CPU, memory           from the start of the process until then
"""

import itertools
import random
import time
from collections.abc import Sequence
from pathlib import Path

from .cluster import Cluster, Scheduler, cpu_seconds, in_parallel
from .contest import (EVENTS, KUBE_SCHEDULER, PACKER, PODS, add_nodes, await_events, free_nodes,
                      most_free, print_medians, sizes_of)
from .objects import bare_pod


def measure(cluster: Cluster, nodes: int, sizes: Sequence[int], name: str,
            command: Sequence[str | Path]) -> dict[str, float]:
    pods = len(sizes)
    cluster.clear(PODS)
    cluster.clear(EVENTS)
    in_parallel(lambda i: cluster.call("POST", PODS, bare_pod(f"{i:06}", sizes[i], name)),
                range(pods))
    servers = [int((cluster.folder / f"{part}.pid").read_text())
               for part in ("kube-apiserver", "etcd")]
    servers_before, own_before = sum(map(cpu_seconds, servers)), time.process_time()
    with cluster.binds(PODS) as binds, Scheduler(cluster, command) as scheduler:
        times = list(itertools.islice(binds, pods))
        events, done = await_events(cluster, pods)
        figures = {
            "Pods a second, from the start": pods / (times[-1] - scheduler.started),
            "Pods a second, from the first bind": (pods - 1) / (times[-1] - times[0]),
            "Pods a second, to the last event": pods / (done - scheduler.started),
            "Scheduler's CPU a pod, ms": 1000 * scheduler.cpu_seconds() / pods,
            "API server's and etcd's, ms":
                1000 * (sum(map(cpu_seconds, servers)) - servers_before) / pods,
            "This script's, ms": 1000 * (time.process_time() - own_before) / pods,
            "Peak memory, MB": scheduler.peak_megabytes(),
            "Events written": events}
    return figures | {"Wholly free nodes": free_nodes(cluster, nodes, sizes)}


def run(cluster: Cluster, berth: Sequence[str | Path], nodes: int, pods: int, rounds: int) -> None:
    sizes = sizes_of(nodes, pods)
    add_nodes(cluster, nodes)
    commands = {PACKER: KUBE_SCHEDULER, "berth": [*berth, "--leader-elect=false"]}
    results: dict[str, list[dict[str, float]]] = {name: [] for name in commands}
    for number in range(rounds):
        random.Random(number).shuffle(sizes)
        # They take turns to go first, since the API server's heap and etcd's file grow.
        for name in sorted(commands, reverse=number % 2 == 1):
            results[name].append(measure(cluster, nodes, sizes, name, commands[name]))

    print(f"{nodes} nodes, {pods} pods, {sum(sizes)} GPUs; "
          f"at most {most_free(nodes, sizes)} nodes can stay free")
    print_medians({"kube-scheduler": results[PACKER], "berth": results["berth"]})
