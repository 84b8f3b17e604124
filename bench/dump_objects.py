"""Nodes and pods with the bulk that `kubectl get` prints of real ones. Words between two @ are
to be filled in."""

from typing import Any

Object = dict[str, Any]
GPU = "nvidia.com/gpu"


def condition(kind: str, status: str, **more: str) -> Object:
    return {"lastTransitionTime": "@time@", "status": status, "type": kind, **more}


def node(gpus: int) -> Object:
    has = {"cpu": "128", "ephemeral-storage": "3400000000000", "hugepages-2Mi": "0",
           "memory": "@memory@Ki", "pods": "110", **({GPU: str(gpus)} if gpus else {})}
    labels = {f"feature.node.kubernetes.io/cpu-cpuid.FLAG{n}": "true" for n in range(50)}
    labels |= {"kubernetes.io/hostname": "@name@", "pool": "gpu" if gpus else "cpu",
               "topology.kubernetes.io/zone": "@zone@"}
    if gpus:
        labels[f"{GPU}.product"] = "NVIDIA-H100-80GB-HBM3"
    health = {"lastHeartbeatTime": "@time@", "message": "the kubelet is well", "reason": "Kubelet"}
    return {
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"annotations": {"node.alpha.kubernetes.io/ttl": "0"}, "labels": labels,
                     "creationTimestamp": "@time@", "name": "@name@", "resourceVersion": "48151623",
                     "uid": "@uid@"},
        "spec": {"podCIDR": "10.0.0.0/24", "providerID": "example:///@zone@/@name@",
                 "taints": [{"effect": "NoSchedule", "key": GPU}] if gpus else []},
        "status": {
            "allocatable": has, "capacity": has,
            "conditions": [*(condition(f"{kind}Pressure", "False", **health)
                             for kind in ("Memory", "Disk", "PID")),
                           condition("Ready", "True", **health)],
            "images": [{"names": [f"example.test/image-{n}@sha256:{'5e' * 32}",
                                  f"example.test/image-{n}:1.2.3"], "sizeBytes": 123456789}
                       for n in range(25)]}}


def affinity_of(kind: str, keeps_apart: bool) -> Object:
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    if kind == "DaemonSet":
        field = {"key": "metadata.name", "operator": "In", "values": ["@node@"]}
        return {"nodeAffinity": {required: {"nodeSelectorTerms": [{"matchFields": [field]}]}}}
    term = {"labelSelector": {"matchLabels": {"app": "@owner@"}},
            "topologyKey": "kubernetes.io/hostname"}
    return {"podAntiAffinity": {required: [term]}} if keeps_apart else {}


def status_of(waits: bool, resources: Object, mounts: list[Object]) -> Object:
    if waits:
        return {"phase": "Pending", "qosClass": "Guaranteed", "conditions": [condition(
            "PodScheduled", "False", reason="Unschedulable",
            message=f"0/5000 nodes are available: 4000 Insufficient {GPU}.")]}
    stages = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady",
              "PodScheduled")
    return {
        "conditions": [{**condition(stage, "True"), "lastProbeTime": None} for stage in stages],
        "containerStatuses": [{
            "allocatedResources": resources["requests"], "containerID": f"containerd://{'c0' * 32}",
            "image": "example.test/@owner@:1.2.3", "imageID": f"example.test/x@sha256:{'5e' * 32}",
            "lastState": {}, "name": "main", "ready": True, "resources": resources,
            "restartCount": 0, "started": True, "state": {"running": {"startedAt": "@time@"}},
            "volumeMounts": mounts}],
        "hostIP": "10.1.2.3", "hostIPs": [{"ip": "10.1.2.3"}], "phase": "Running",
        "podIP": "10.4.5.6", "podIPs": [{"ip": "10.4.5.6"}], "qosClass": "Guaranteed",
        "startTime": "@time@"}


def pod(kind: str, has_gpus: bool, waits: bool, keeps_apart: bool) -> Object:
    """`kind` is its controller's."""
    wants = {"cpu": "@cpu@", "memory": "@memory@Mi", **({GPU: "@gpus@"} if has_gpus else {})}
    resources = {"limits": wants, "requests": wants}
    mounts: list[Object] = [
        {"mountPath": "/etc/settings", "name": "settings"},
        {"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "name": "kube-api-access",
         "readOnly": True}]
    tolerations: list[Object] = [
        {"effect": "NoExecute", "key": f"node.kubernetes.io/{trouble}", "operator": "Exists",
         "tolerationSeconds": 300} for trouble in ("not-ready", "unreachable")]
    if has_gpus or kind == "DaemonSet":
        tolerations.append({"effect": "NoSchedule", "key": GPU, "operator": "Exists"})
    token = [{"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
             {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "root-ca"}},
             {"downwardAPI": {"items": [{"fieldRef": {"fieldPath": "metadata.namespace"},
                                         "path": "namespace"}]}}]
    return {
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {
            "annotations": {"prometheus.io/scrape": "true"}, "creationTimestamp": "@time@",
            "generateName": "@owner@-", "name": "@name@", "namespace": "@team@",
            "labels": {"app": "@owner@", "pod-template-hash": "7d9c5b6f4", "team": "@team@"},
            "ownerReferences": [{"apiVersion": "apps/v1", "blockOwnerDeletion": True, "kind": kind,
                                 "controller": True, "name": "@owner@", "uid": "uid-of-@owner@"}],
            "resourceVersion": "48151623", "uid": "@uid@"},
        "spec": {
            "affinity": affinity_of(kind, keeps_apart),
            "containers": [{
                "args": ["--settings", "/etc/settings/main.yaml"], "name": "main",
                "env": [{"name": f"SETTING_{n}", "value": "of-some-length"} for n in range(8)],
                "image": "example.test/@owner@:1.2.3", "imagePullPolicy": "IfNotPresent",
                "resources": resources, "terminationMessagePath": "/dev/termination-log",
                "terminationMessagePolicy": "File", "volumeMounts": mounts}],
            "dnsPolicy": "ClusterFirst", "enableServiceLinks": True,
            **({} if waits else {"nodeName": "@node@"}),
            "preemptionPolicy": "PreemptLowerPriority", "priority": 0, "restartPolicy": "Always",
            "schedulerName": "default-scheduler", "securityContext": {},
            "serviceAccount": "default", "serviceAccountName": "default",
            "terminationGracePeriodSeconds": 30, "tolerations": tolerations,
            "volumes": [{"configMap": {"defaultMode": 420, "name": "@owner@"}, "name": "settings"},
                        {"name": "kube-api-access",
                         "projected": {"defaultMode": 420, "sources": token}}]},
        "status": status_of(waits, resources, mounts)}
