"""berth starting on a large cluster that is full of running pods, and then idling on it.

CPU and wall time count from the start of the process. A new pod is timed from sending it, or the
node that it needs, until a watch shows it bound: the median of five, with their mean CPU time.
"""

import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from .cluster import Cluster, Scheduler, in_parallel
from .objects import GPU, HOST, NAMESPACES, bare_node, bare_pod, real_node, real_pod, running_status

NODES = "/api/v1/nodes"
NEW_PODS = "/api/v1/namespaces/default/pods"
TRIES = 5
# For the events of the pods just bound, which would otherwise count as idling.
SETTLE_SECONDS = 3


def fill(cluster: Cluster, nodes: int, pods: int) -> None:
    def add_pod(index: int) -> None:
        pod = real_pod(*divmod(index, nodes))
        path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods"
        pod = cluster.call("POST", path, pod)
        cluster.call("PATCH", f"{path}/{pod['metadata']['name']}/status",
                     {"status": running_status(pod)})
        if index % 5000 == 0:
            print(f"Making pod {index} of {pods}", file=sys.stderr)

    record, sizes = cluster.folder / "filled", f"--nodes {nodes} --pods {pods}"
    if record.exists() and record.read_text() == sizes:
        return
    if cluster.count(NODES) > 0:
        raise SystemExit(f"{cluster.folder} is not filled for {sizes}; name another folder, or "
                         "remove it with scripts/control-plane stop")
    for name in NAMESPACES:
        cluster.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    in_parallel(lambda index: cluster.call("POST", NODES, real_node(index)), range(nodes))
    in_parallel(add_pod, range(pods))
    record.write_text(sizes)


def forget_last_run(cluster: Cluster) -> None:
    cluster.clear(NEW_PODS)
    cluster.clear(NODES, labels="added")
    for kind in "api/v1/namespaces/default/configmaps", \
            "apis/coordination.k8s.io/v1/namespaces/default/leases":
        cluster.call("DELETE", f"/{kind}/berth", allow=404)


def seconds_to_bind(cluster: Cluster, binds: Iterator[float], name: str, new_node: bool) -> float:
    pod = bare_pod(name, 1, "berth")
    pod["spec"]["tolerations"] = [{"key": GPU, "operator": "Exists"}]
    start = time.monotonic()
    if new_node:
        node = bare_node(name)
        node["metadata"]["labels"]["added"] = "true"
        cluster.call("POST", NODES, node)
        pod["spec"]["nodeSelector"] = {HOST: name}
    cluster.call("POST", NEW_PODS, pod)
    return next(binds) - start


def run(cluster: Cluster, berth: Sequence[str | Path], nodes: int, pods: int, idle: float) -> None:
    fill(cluster, nodes, pods)
    forget_last_run(cluster)
    print(f"{nodes} nodes, {pods} running pods")
    with cluster.binds(NEW_PODS) as binds, Scheduler(cluster, berth) as scheduler:
        def report(stage: str) -> None:
            print(f"{stage:34}{scheduler.cpu_seconds():8.2f} CPU s {scheduler.age():8.2f} s"
                  f"{scheduler.peak_megabytes():8.1f} MB at the peak", flush=True)

        for message in "ready", "leading":
            scheduler.await_message(message)
            report(f'Until "{message}"')
        seconds_to_bind(cluster, binds, "first", new_node=False)
        report("Until a first new pod is bound")

        time.sleep(SETTLE_SECONDS)
        before = scheduler.cpu_seconds()
        time.sleep(idle)
        share = (scheduler.cpu_seconds() - before) / idle
        print(f"{f'Idle for {idle:g} s':34}{100 * share:8.3f} % of a core")

        for new_node, what in (False, "Another pod"), (True, "A pod just after its node is added"):
            before = scheduler.cpu_seconds()
            waits = [seconds_to_bind(cluster, binds, f"new-{new_node:d}-{number}", new_node)
                     for number in range(TRIES)]
            cpu = (scheduler.cpu_seconds() - before) / TRIES
            print(f"{what:34}{1000 * cpu:8.1f} CPU ms{1000 * statistics.median(waits):8.1f} ms, "
                  f"at worst {1000 * max(waits):.1f}")
        report("In all")
