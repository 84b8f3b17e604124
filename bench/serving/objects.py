"""Made-up nodes and pods: bare ones, and ones as large and as varied as a real cluster's."""

import hashlib
import random
import uuid

from .cluster import Json

GPU = "nvidia.com/gpu"
DRIVER = "gpu.nvidia.com"
NODE_GPUS = 8
NAMESPACES = [f"team-{number}" for number in range(40)]
HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
SINCE = "2026-01-01T00:00:00Z"
DAEMONS = ["kube-proxy", "network", "device-plugin", "node-exporter"]
# Each node has the daemons, a worker of each of these sizes, and then replicas of services.
WORKER_GPUS = [1, 2, 4]
GANG_SIZE = 8
REPLICAS = 12


def bare_node(name: str) -> Json:
    room = {GPU: str(NODE_GPUS), "cpu": "96", "memory": "1Ti", "pods": "110"}
    return {"metadata": {"name": name, "labels": {HOST: name}},
            "status": {"capacity": room, "allocatable": dict(room),
                       "conditions": [{"type": "Ready", "status": "True"}]}}


def resources(gpus: int) -> Json:
    return {"limits": {GPU: str(gpus), "cpu": str(8 * gpus), "memory": f"{64 * gpus}Gi"}}


def bare_pod(name: str, gpus: int, scheduler: str) -> Json:
    return {"metadata": {"name": name},
            "spec": {"schedulerName": scheduler,
                     "containers": [{"name": "main", "image": "x", "resources": resources(gpus)}]}}


def dra_node(name: str) -> Json:
    node = bare_node(name)
    for room in "capacity", "allocatable":
        del node["status"][room][GPU]
    return node


def gpu_slice(node: str) -> Json:
    """As NVIDIA's driver publishes it."""
    def gpu(minor: int) -> Json:
        texts = {"type": "gpu", "uuid": f"GPU-{uuid.UUID(digest(f'{node}/{minor}')[:32])}",
                 "productName": "NVIDIA H100 80GB HBM3", "brand": "Nvidia",
                 "architecture": "Hopper",
                 "resource.kubernetes.io/pciBusID": f"0000:{16 * minor + 8:02x}:00.0",
                 "resource.kubernetes.io/pcieRoot": f"pci0000:{16 * minor:02x}"}
        versions = {"cudaComputeCapability": "9.0.0", "driverVersion": "580.65.6",
                    "cudaDriverVersion": "13.0.0"}
        return {"name": f"gpu-{minor}", "capacity": {"memory": {"value": "80Gi"}},
                "attributes": {**{key: {"string": text} for key, text in texts.items()},
                               **{key: {"version": text} for key, text in versions.items()}}}

    return {"metadata": {"name": node},
            "spec": {"driver": DRIVER, "nodeName": node, "devices": [*map(gpu, range(NODE_GPUS))],
                     "pool": {"name": node, "generation": 1, "resourceSliceCount": 1}}}


def gpu_class() -> Json:
    test = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == 'gpu'"
    return {"metadata": {"name": DRIVER}, "spec": {"selectors": [{"cel": {"expression": test}}]}}


def claim_template(gpus: int) -> Json:
    request = {"name": "gpu", "exactly": {"deviceClassName": DRIVER, "count": gpus}}
    return {"metadata": {"name": f"gpus-{gpus}"},
            "spec": {"spec": {"devices": {"requests": [request]}}}}


def claiming_pod(name: str, gpus: int, scheduler: str) -> Json:
    pod = bare_pod(name, gpus, scheduler)
    pod["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimTemplateName": f"gpus-{gpus}"}]
    needs = pod["spec"]["containers"][0]["resources"]
    needs["claims"] = [{"name": "gpu"}]
    del needs["limits"][GPU]
    return pod


def movable_replica_set(name: str, gpus: int, scheduler: str) -> Json:
    labels = {"app": name, "berth/movable": "true"}
    template = bare_pod(name, gpus, scheduler) | {"metadata": {"labels": labels}}
    return {"metadata": {"name": name},
            "spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}}


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def real_node(index: int) -> Json:
    chance = random.Random(index)
    node = bare_node(f"node-{index}")
    model = ["H100-80GB-HBM3", "A100-SXM4-80GB", "H200"][index // 256 % 3]
    node["metadata"]["labels"] |= {
        ZONE: f"zone-{index // 16 % 3}", "example.com/rack": f"rack-{index // 16}",
        "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux",
        f"{GPU}.product": f"NVIDIA-{model}", f"{GPU}.count": str(NODE_GPUS),
        **{f"feature.node.kubernetes.io/cpu-cpuid.F{number}": "true" for number in range(30)}}
    node["metadata"]["annotations"] = {"csi.volume.kubernetes.io/nodeid": digest(str(index))}
    node["spec"] = {"providerID": f"example:///{digest(str(index))[:17]}",
                    "taints": [{"key": GPU, "effect": "NoSchedule"}]}
    # Firmware and kernels keep back a little more on one machine than on the next.
    node["status"]["allocatable"] |= {
        "cpu": "95690m", "memory": f"{1_040_000_000 + 4 * chance.randrange(5000)}Ki",
        "ephemeral-storage": "3400G", "hugepages-2Mi": "0"}
    node["status"]["conditions"] += [
        {"type": f"{kind}Pressure", "status": "False", "reason": f"KubeletHasNo{kind}Pressure",
         "lastHeartbeatTime": SINCE, "lastTransitionTime": SINCE}
        for kind in ("Memory", "Disk", "PID")]
    node["status"]["images"] = [
        {"names": [f"example.com/image-{number}@sha256:{digest(str(number))}",
                   f"example.com/image-{number}:v1"], "sizeBytes": 10**9}
        for number in chance.sample(range(200), 25)]
    return node


def owned_pod(kind: str, owner: str, node: int, needs: Json) -> Json:
    """Those of one owner have one template."""
    chance = random.Random(owner)
    variables = [{"name": f"SETTING_{number}", "value": digest(owner)[:chance.randrange(4, 60)]}
                 for number in range(chance.randrange(4, 25))]
    container = {"name": "main", "image": f"example.com/{owner}:v1", "env": variables,
                 "command": ["/bin/run", f"--config=/etc/{owner}.yaml"], "resources": needs,
                 "volumeMounts": [{"name": "config", "mountPath": "/etc/config"}]}
    reference = {"apiVersion": "batch/v1" if kind == "Job" else "apps/v1", "kind": kind,
                 "name": owner, "uid": str(uuid.UUID(digest(owner)[:32])), "controller": True}
    return {
        "metadata": {"name": f"{owner}-{node}", "namespace": chance.choice(NAMESPACES),
                     "labels": {"app": owner, "app.kubernetes.io/managed-by": "Helm",
                                "pod-template-hash": digest(owner)[:10]},
                     "annotations": {"checksum/config": digest(owner),
                                     "example.com/sandbox": digest(f"{owner}{node}")},
                     "ownerReferences": [reference]},
        "spec": {"nodeName": f"node-{node}", "containers": [container],
                 "volumes": [{"name": "config", "configMap": {"name": owner}}],
                 "tolerations": [{"key": GPU, "operator": "Exists"}]}}


def daemon(name: str, node: int) -> Json:
    pod = owned_pod("DaemonSet", name, node, {"requests": {"cpu": "100m", "memory": "128Mi"}})
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [f"node-{node}"]}]}
    pod["spec"]["affinity"] = {"nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    pod["spec"]["tolerations"] = [{"operator": "Exists"}]
    if name == "node-exporter":
        pod["spec"]["containers"][0]["ports"] = [{"containerPort": 9100, "hostPort": 9100}]
    return pod


def worker(gpus: int, node: int) -> Json:
    job, rank = divmod(node, GANG_SIZE)
    pod = owned_pod("Job", f"train-{gpus}-{job}", node, resources(gpus))
    pod["metadata"]["labels"]["batch.kubernetes.io/job-completion-index"] = str(rank)
    pod["metadata"]["annotations"]["berth/gang-size"] = str(GANG_SIZE)
    pod["spec"]["schedulerName"] = "berth"
    return pod


def replica(slot: int, node: int) -> Json:
    service = f"service-{slot}-{node // REPLICAS}"
    chance = random.Random(service)
    needs = {"cpu": f"{50 * chance.randint(1, 40)}m", "memory": f"{128 * chance.randint(1, 64)}Mi"}
    pod = owned_pod("ReplicaSet", service, node, {"requests": needs})
    peers = {"labelSelector": {"matchLabels": {"app": service}}}
    pod["spec"] |= chance.choice([
        {}, {}, {"nodeSelector": {"kubernetes.io/os": "linux"}},
        {"topologySpreadConstraints": [
            peers | {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}]},
        {"affinity": {"podAntiAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": [peers | {"topologyKey": HOST}]}}}])
    return pod


def real_pod(slot: int, node: int) -> Json:
    if slot < len(DAEMONS):
        return daemon(DAEMONS[slot], node)
    slot -= len(DAEMONS)
    return worker(WORKER_GPUS[slot], node) if slot < len(WORKER_GPUS) else replica(slot, node)


def running_status(pod: Json) -> Json:
    """As a kubelet writes it."""
    container = pod["spec"]["containers"][0]
    stages = "PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"
    return {"phase": "Running", "startTime": SINCE, "hostIP": "192.0.2.1", "podIP": "192.0.2.2",
            "conditions": [{"type": stage, "status": "True", "lastTransitionTime": SINCE}
                           for stage in stages],
            "containerStatuses": [{
                "name": "main", "ready": True, "started": True, "restartCount": 0,
                "image": container["image"], "imageID": f"sha256:{digest(container['image'])}",
                "containerID": f"containerd://{digest(pod['metadata']['name'])}",
                "state": {"running": {"startedAt": SINCE}}, "resources": container["resources"],
                "allocatedResources": container["resources"]["requests"]}]}
