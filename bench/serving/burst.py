"""berth beside kube-scheduler tuned to pack GPUs, in turn on one API server and the same pods.

Every pod is pending before the scheduler's process starts. Neither elects a leader. A bind is timed
when a watch of this script's shows it. Each figure is the median of the rounds.

  from the start        pods over the time from starting the process to the last bind
  from the first bind   the other pods over the time from the first bind to the last
  to the last event     as from the start, but until the scheduler has written its events too
  CPU, memory           from the start of the process until then
"""

import itertools
import math
import random
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from .cluster import ROOT, Cluster, Scheduler, cpu_seconds, in_parallel
from .objects import NODE_GPUS, bare_node, bare_pod

PODS = "/api/v1/namespaces/default/pods"
EVENTS = "/api/v1/namespaces/default/events"
# Of every 20 pods. 3,000 of them take 71% of 1,000 nodes.
MIX = [1] * 12 + [2] * 5 + [4] * 2 + [8]
# A scheduler may drop events, so they are taken to be over once none has come for so long.
QUIET_SECONDS = 5


def await_events(cluster: Cluster, expected: int) -> tuple[int, float]:
    """How many came, and when the last was seen."""
    count, when = cluster.count(EVENTS), time.monotonic()
    while count < expected and time.monotonic() < when + QUIET_SECONDS:
        time.sleep(0.1)
        if (now := cluster.count(EVENTS)) > count:
            count, when = now, time.monotonic()
    return count, when


def free_nodes(cluster: Cluster, nodes: int, sizes: Sequence[int]) -> int:
    used: dict[str, int] = {}
    for pod in cluster.call("GET", PODS)["items"]:
        node = pod["spec"]["nodeName"]
        used[node] = used.get(node, 0) + sizes[int(pod["metadata"]["name"])]
    if max(used.values()) > NODE_GPUS:
        raise SystemExit("a node was given more than its GPUs")
    return nodes - len(used)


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
    sizes = list(itertools.islice(itertools.cycle(MIX), pods))
    spare = nodes - math.ceil(sum(sizes) / NODE_GPUS)
    if spare < 0 or pods < 2:
        raise SystemExit("give at least two pods, and no more than the nodes can hold")
    in_parallel(lambda i: cluster.call("POST", "/api/v1/nodes", bare_node(f"node-{i}")),
                range(nodes))
    commands: dict[str, Sequence[str | Path]] = {
        "packing-scheduler": [ROOT / ".cache/control-plane/bin/kube-scheduler",
                              "--config", "kube-scheduler.yaml", "--secure-port", "0"],
        "berth": [*berth, "--leader-elect=false"]}
    results: dict[str, list[dict[str, float]]] = {name: [] for name in commands}
    for number in range(rounds):
        random.Random(number).shuffle(sizes)
        # They take turns to go first, since the API server's heap and etcd's file grow.
        for name in sorted(commands, reverse=number % 2 == 1):
            results[name].append(measure(cluster, nodes, sizes, name, commands[name]))

    print(f"{nodes} nodes, {pods} pods, {sum(sizes)} GPUs; at most {spare} nodes can stay free")
    print(f"{'':36}{'kube-scheduler':>14}{'berth':>10}{'ratio':>8}")
    for figure in results["berth"][0]:
        peer, ours = (statistics.median(one[figure] for one in results[name]) for name in commands)
        print(f"{figure:36}{peer:14.2f}{ours:10.2f}" + (f"{ours / peer:8.2f}" if peer else ""))
