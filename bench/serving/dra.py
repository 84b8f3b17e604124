"""As burst, but the GPUs are DRA devices, and each pod claims its own from a template.

The real controller has made every claim before the scheduler's process starts. A round ends when
every pod is bound, or all the rest are unschedulable and none has been bound for five seconds. CPU
counts from the start of the process until it has written its events too, and is divided among all
the pods. Each figure is the median of the rounds.
"""

import random
from collections.abc import Sequence

from .cluster import Cluster, Scheduler, in_parallel
from .contest import (EVENTS, KUBE_SCHEDULER, PACKER, PODS, Command, Figures, add_nodes,
                      await_count, await_events, forget_lessons, free_nodes, most_free,
                      print_medians, sizes_of, unbound_pods, wait_until)
from .objects import claim_template, claiming_pod, dra_node, gpu_class, gpu_slice

DRA = "/apis/resource.k8s.io/v1"
CLAIMS = f"{DRA}/namespaces/default/resourceclaims"


def check_allocations(cluster: Cluster, sizes: Sequence[int]) -> None:
    claims = {claim["metadata"]["name"]: claim for claim in cluster.call("GET", CLAIMS)["items"]}
    taken: set[tuple[str, str]] = set()
    for pod in cluster.call("GET", PODS)["items"]:
        if node := pod["spec"].get("nodeName"):
            claim = claims[pod["status"]["resourceClaimStatuses"][0]["resourceClaimName"]]
            gpus = {(result["pool"], result["device"])
                    for result in claim["status"]["allocation"]["devices"]["results"]}
            if [pool for pool, _ in gpus - taken] != [node] * sizes[int(pod["metadata"]["name"])]:
                raise SystemExit(f"pod {pod['metadata']['name']} lacks GPUs of its own on {node}")
            taken |= gpus


def measure(cluster: Cluster, nodes: int, sizes: Sequence[int], name: str,
            command: Command) -> Figures:
    pods = len(sizes)
    for path in PODS, CLAIMS, EVENTS:
        cluster.clear(path)
    forget_lessons(cluster)
    wait_until(lambda: cluster.count(CLAIMS) == 0, "the last round's claims to go")
    in_parallel(lambda i: cluster.call("POST", PODS, claiming_pod(f"{i:06}", sizes[i], name)),
                range(pods))
    wait_until(lambda: all("resourceClaimStatuses" in pod["status"]
                           for pod in unbound_pods(cluster)), "the claims to be made")
    with Scheduler(cluster, command) as scheduler:
        wait_until(lambda: all("conditions" in pod["status"] for pod in unbound_pods(cluster)),
                   "every pod to be tried", scheduler)
        bound, done = await_count(lambda: pods - len(unbound_pods(cluster)), pods)
        await_events(cluster, pods)
        figures = {"Pods left waiting": pods - bound,
                   "Seconds to the last bind": done - scheduler.started,
                   "Scheduler's CPU a pod, ms": 1000 * scheduler.cpu_seconds() / pods,
                   "Peak memory, MB": scheduler.peak_megabytes()}
    check_allocations(cluster, sizes)
    return {"Wholly free nodes": free_nodes(cluster, nodes, sizes), **figures}


def run(cluster: Cluster, berth: Command, nodes: int, pods: int, rounds: int) -> None:
    sizes = sizes_of(nodes, pods)
    cluster.start_controllers()
    add_nodes(cluster, nodes, dra_node)
    in_parallel(lambda i: cluster.call("POST", f"{DRA}/resourceslices", gpu_slice(f"node-{i}")),
                range(nodes))
    cluster.call("POST", f"{DRA}/deviceclasses", gpu_class())
    for size in set(sizes):
        cluster.call("POST", f"{DRA}/namespaces/default/resourceclaimtemplates",
                     claim_template(size))
    commands = {PACKER: KUBE_SCHEDULER, "berth": [*berth, "--leader-elect=false"]}
    results: dict[str, list[Figures]] = {name: [] for name in commands}
    for number in range(rounds):
        random.Random(number).shuffle(sizes)
        for name in sorted(commands, reverse=number % 2 == 1):
            results[name].append(measure(cluster, nodes, sizes, name, commands[name]))

    print(f"{nodes} nodes, {pods} pods, {sum(sizes)} GPUs; "
          f"at most {most_free(nodes, sizes)} nodes can stay free")
    print_medians({"kube-scheduler": results[PACKER], "berth": results["berth"]})
