"""Terse builders of Kubernetes objects, as plain dictionaries."""

GPU = "nvidia.com/gpu"


def resource(api_version, kind, name, labels=None, annotations=None, namespace=None, **fields):
    """Any object. `fields` are its top-level ones, such as `spec`."""
    metadata = {"name": name, "labels": dict(labels or {}), "annotations": dict(annotations or {})}
    if namespace:
        metadata["namespace"] = namespace
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


URGENT = resource("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000)


def amounts(gpus, cpu, memory, others):
    wanted = {GPU: gpus, "cpu": cpu, "memory": memory, **(others or {})}
    return {name: str(amount) for name, amount in wanted.items() if amount}


def node(name, gpus=8, cpu=64, memory="512Gi", resources=None, labels=None, annotations=None,
         **spec):
    """`spec` is such as `taints=[...]` or `unschedulable=True`."""
    has = amounts(gpus, cpu, memory, {"pods": 110, **(resources or {})})
    return resource("v1", "Node", name, {"kubernetes.io/hostname": name, **(labels or {})},
                    annotations, spec=spec,
                    status={"capacity": has, "allocatable": dict(has),
                            "conditions": [{"type": "Ready", "status": "True"}]})


def container(name="main", gpus=0, cpu=None, memory=None, resources=None, **fields):
    wants = amounts(gpus, cpu, memory, resources)
    return {"name": name, "image": "none",
            "resources": {"requests": wants, "limits": dict(wants)}, **fields}


def pod(name, gpus=1, cpu=None, memory=None, resources=None, labels=None, annotations=None,
        namespace=None, scheduler="berth", on=None, ports=None, **spec):
    """With `on`, it is on that node from the start. `spec` is such as `nodeSelector={...}`."""
    main = container("main", gpus, cpu, memory, resources, ports=ports)
    return resource("v1", "Pod", name, labels, annotations, namespace,
                    spec={"schedulerName": scheduler, "nodeName": on, "containers": [main], **spec})


def gang(name, size, count=None, annotations=None, **like_pod):
    """The pods NAME-0, NAME-1... of a gang in berth's own dialect. `count` is `size` by default."""
    marks = {"berth/gang": name, "berth/gang-size": str(size), **(annotations or {})}
    return [pod(f"{name}-{rank}", annotations=marks, **like_pod) for rank in range(count or size)]
