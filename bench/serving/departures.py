"""How many nodes are wholly free after a random third of the pods has ended.

The cluster is filled as in burst, each pod from a ReplicaSet of its own under the real controller.
The same pods then end for every scheduler, all at once while it is stopped. It runs again until no
pod has changed for five seconds. This script plays the kubelet, and ends an evicted pod at once.

With moves, berth has --defrag, a --free-nodes of every node, and the default budget. Each figure is
the median of the rounds.
"""

import random
import time
from collections.abc import Sequence

from .cluster import Cluster, Scheduler, in_parallel
from .contest import (KUBE_SCHEDULER, PACKER, PODS, QUIET_SECONDS, Command, Figures, add_nodes,
                      forget_lessons, free_nodes, most_free, print_medians, sizes_of, unbound_pods,
                      wait_until)
from .objects import movable_replica_set

REPLICA_SETS = "/apis/apps/v1/namespaces/default/replicasets"


class Kubelet:
    """`ended` holds the place in `sizes` of each pod that it has ended, by uid."""

    def __init__(self, cluster: Cluster) -> None:
        self.ended: dict[str, int] = {}
        self.changed = time.monotonic()
        self._cluster = cluster
        self._seats: dict[str, str | None] = {}

    def look(self) -> int:
        """Returns how many pods there were."""
        pods = self._cluster.call("GET", PODS)["items"]
        for meta in (pod["metadata"] for pod in pods if "deletionTimestamp" in pod["metadata"]):
            self._cluster.call("DELETE", f"{PODS}/{meta['name']}?gracePeriodSeconds=0", allow=404)
            self.ended[meta["uid"]] = int(meta["labels"]["app"])
        seats = {pod["metadata"]["uid"]: pod["spec"].get("nodeName") for pod in pods}
        if seats != self._seats:
            self._seats, self.changed = seats, time.monotonic()
        return len(pods)

    def is_quiet(self) -> bool:
        self.look()
        return all(self._seats.values()) and time.monotonic() > self.changed + QUIET_SECONDS


def measure(cluster: Cluster, nodes: int, sizes: Sequence[int], ending: Sequence[int], name: str,
            command: Command) -> Figures:
    def scale_down(places: Sequence[int], left: int) -> None:
        in_parallel(lambda i: cluster.call("PATCH", f"{REPLICA_SETS}/{i:06}",
                                           {"spec": {"replicas": 0}}), places)
        wait_until(lambda: Kubelet(cluster).look() == left, "pods to end")

    pods = len(sizes)
    in_parallel(lambda i: cluster.call("POST", REPLICA_SETS,
                                       movable_replica_set(f"{i:06}", sizes[i], name)), range(pods))
    wait_until(lambda: cluster.count(PODS) == pods, "the pods to be made")
    kubelet = Kubelet(cluster)
    with Scheduler(cluster, command) as scheduler:
        wait_until(lambda: kubelet.look() == pods and not unbound_pods(cluster), "every bind",
                   scheduler)
    filled = free_nodes(cluster, nodes, sizes)

    scale_down(ending, pods - len(ending))
    with Scheduler(cluster, command) as scheduler:
        wait_until(kubelet.is_quiet, "the pods to come to rest", scheduler)
    free = free_nodes(cluster, nodes, sizes)
    possible = most_free(nodes, [sizes[i] for i in set(range(pods)) - set(ending)])
    scale_down(range(pods), 0)
    cluster.clear(REPLICA_SETS)
    return {"Wholly free nodes when filled": filled, "After the departures": free,
            "Possible then": possible, "Percent of the possible": 100 * free / max(possible, 1),
            "Pods moved": len(kubelet.ended),
            "Their GPUs": sum(sizes[place] for place in kubelet.ended.values()),
            "Seconds to the last move": kubelet.changed - scheduler.started if kubelet.ended else 0}


def run(cluster: Cluster, berth: Command, nodes: int, pods: int, rounds: int) -> None:
    sizes = sizes_of(nodes, pods)
    cluster.start_controllers()
    add_nodes(cluster, nodes)
    alone = [*berth, "--leader-elect=false"]
    entrants = {"kube-scheduler": (PACKER, KUBE_SCHEDULER), "berth": ("berth", alone),
                "with moves": ("berth", [*alone, "--defrag", "--free-nodes", str(nodes)])}
    results: dict[str, list[Figures]] = {title: [] for title in entrants}
    for number in range(rounds):
        chance = random.Random(number)
        chance.shuffle(sizes)
        ending = chance.sample(range(pods), pods // 3)
        for title, (name, command) in entrants.items():
            forget_lessons(cluster)
            results[title].append(measure(cluster, nodes, sizes, ending, name, command))

    print(f"{nodes} nodes, {pods} pods, {sum(sizes)} GPUs; "
          f"at most {most_free(nodes, sizes)} nodes can stay free when filled")
    print_medians(results)
