"""What the comparisons with kube-scheduler share. A pod's name starts with its place in `sizes`."""

import itertools
import math
import statistics
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .cluster import PATIENCE_SECONDS, ROOT, Cluster, Json, Scheduler, in_parallel
from .objects import NODE_GPUS, bare_node

Command = Sequence[str | Path]
Figures = dict[str, float]

PODS = "/api/v1/namespaces/default/pods"
EVENTS = "/api/v1/namespaces/default/events"
KUBE_SCHEDULER: Command = [ROOT / ".cache/control-plane/bin/kube-scheduler",
                           "--config", "kube-scheduler.yaml", "--secure-port", "0"]
# Its profile that packs GPUs.
PACKER = "packing-scheduler"
# Of every 20 pods. 3,000 of them take 71% of 1,000 nodes.
MIX = [1] * 12 + [2] * 5 + [4] * 2 + [8]
# A scheduler may drop events or give a pod up, so it is taken to be done after so long a silence.
QUIET_SECONDS = 5
POLL_SECONDS = 0.1


def most_free(nodes: int, sizes: Sequence[int]) -> int:
    """Powers of two pack without a gap."""
    return nodes - math.ceil(sum(sizes) / NODE_GPUS)


def sizes_of(nodes: int, pods: int) -> list[int]:
    sizes = list(itertools.islice(itertools.cycle(MIX), pods))
    if most_free(nodes, sizes) < 0 or pods < 2:
        raise SystemExit("give at least two pods, and no more than the nodes can hold")
    return sizes


def add_nodes(cluster: Cluster, nodes: int, make: Callable[[str], Json] = bare_node) -> None:
    in_parallel(lambda i: cluster.call("POST", "/api/v1/nodes", make(f"node-{i}")), range(nodes))


def forget_lessons(cluster: Cluster) -> None:
    """What berth learnt in one round would be an advantage in the next."""
    cluster.call("DELETE", "/api/v1/namespaces/default/configmaps/berth", allow=404)


def wait_until(test: Callable[[], bool], what: str, scheduler: Scheduler | None = None) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not test():
        if scheduler and scheduler.has_ended():
            raise SystemExit("the scheduler has ended")
        if time.monotonic() > deadline:
            raise SystemExit(f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(POLL_SECONDS)


def await_count(count: Callable[[], int], expected: int) -> tuple[int, float]:
    """What it came to, and when it last rose."""
    most, when = count(), time.monotonic()
    while most < expected and time.monotonic() < when + QUIET_SECONDS:
        time.sleep(POLL_SECONDS)
        if (now := count()) > most:
            most, when = now, time.monotonic()
    return most, when


def await_events(cluster: Cluster, expected: int) -> tuple[int, float]:
    return await_count(lambda: cluster.count(EVENTS), expected)


def unbound_pods(cluster: Cluster) -> list[Json]:
    return list(cluster.call("GET", f"{PODS}?fieldSelector=spec.nodeName%3D")["items"])


def free_nodes(cluster: Cluster, nodes: int, sizes: Sequence[int]) -> int:
    used: Counter[str] = Counter()
    for pod in cluster.call("GET", PODS)["items"]:
        if node := pod["spec"].get("nodeName"):
            used[node] += sizes[int(pod["metadata"]["name"].split("-")[0])]
    if max(used.values(), default=0) > NODE_GPUS:
        raise SystemExit("a node was given more than its GPUs")
    return nodes - len(used)


def print_medians(results: Mapping[str, Sequence[Figures]]) -> None:
    """A column for each scheduler, and the last over the first."""
    print(f"{'':36}{''.join(f'{name:>16}' for name in results)}{'ratio':>8}")
    for figure in next(iter(results.values()))[0]:
        row = [statistics.median(one[figure] for one in rounds) for rounds in results.values()]
        print(f"{figure:36}{''.join(f'{cell:16.2f}' for cell in row)}"
              + (f"{row[-1] / row[0]:8.2f}" if row[0] else ""))
