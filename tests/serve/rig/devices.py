"""Terse builders of the objects of dynamic resource allocation.

    two = template("two", ask(count=2))
    self.add(*dra_node("n1"), two, pod("p", **uses(two)), *gang("g", 3, **uses(two)))
"""

import uuid

from .objects import node, resource

VERSION = "resource.k8s.io/v1"
DRA = f"/apis/{VERSION}"
FINALIZER = "resource.kubernetes.io/delete-protection"
# These name a driver and its class alike.
NVIDIA, NETWORK = "gpu.nvidia.com", "nic.example.com"
MIG = "mig.nvidia.com"
PCIE_ROOT = "resource.kubernetes.io/pcieRoot"
H100 = "NVIDIA H100 80GB HBM3"


def cel(expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def opaque(parameters, driver=NVIDIA, **fields):
    """An entry of `config`. `fields` is such as `requests=[...]`."""
    return {"opaque": {"driver": driver, "parameters": parameters}, **fields}


def device_class(name, *selectors, **spec):
    return resource(VERSION, "DeviceClass", name, spec={"selectors": cel(selectors), **spec})


def nvidia_class(name, kind, **spec):
    return device_class(
        name, f"device.driver == '{NVIDIA}' && device.attributes['{NVIDIA}'].type == '{kind}'",
        **spec)


CLASSES = [nvidia_class(NVIDIA, "gpu"), nvidia_class(MIG, "mig"),
           device_class(NETWORK, f"device.driver == '{NETWORK}'")]


# What drivers publish.

def device(name, attributes=None, capacity=None, **fields):
    """An attribute is a plain value or `{"version": ...}`, and a capacity a quantity or
    `{"value": ..., "requestPolicy": ...}`."""
    kinds = {str: "string", int: "int", bool: "bool"}
    return {"name": name, **fields,
            "attributes": {key: value if isinstance(value, dict) else {kinds[type(value)]: value}
                           for key, value in (attributes or {}).items()},
            "capacity": {key: value if isinstance(value, dict) else {"value": str(value)}
                         for key, value in (capacity or {}).items()}}


def gpu_uuid(on, minor):
    return f"GPU-{uuid.uuid5(uuid.NAMESPACE_OID, f'{on}/{minor}')}"


def pcie_root(number):
    return f"pci0000:{0x20 * number:02x}"


def gpu(on, minor, product=H100, memory="80Gi", attributes=None, **fields):
    """As NVIDIA's driver has it. Each pair shares a PCIe root. `allowMultipleAllocations=True`
    makes it shareable."""
    return device(f"gpu-{minor}", {
        "type": "gpu", "uuid": gpu_uuid(on, minor), "productName": product, "brand": "Nvidia",
        "architecture": "Hopper", "addressingMode": "None",
        "cudaComputeCapability": {"version": "9.0.0"}, "driverVersion": {"version": "580.65.6"},
        "cudaDriverVersion": {"version": "13.0.0"}, PCIE_ROOT: pcie_root(minor // 2),
        "resource.kubernetes.io/pciBusID": f"0000:{0x10 * minor + 8:02x}:00.0",
        "resource.kubernetes.io/numaNode": minor // 4, **(attributes or {})},
        {"memory": memory}, **fields)


def mig(on, minor, place, profile="1g.10gb"):
    """A static part of a GPU, which is then not published itself."""
    return {**gpu(on, minor, memory=profile.split(".")[1].replace("gb", "Gi"), attributes={
        "type": "mig", "profile": profile, "parentUUID": gpu_uuid(on, minor),
        "uuid": "MIG" + gpu_uuid(on, f"{minor}/{place}")[3:]}), "name": f"gpu-{minor}-mig-{place}"}


def nic(root, **fields):
    """Beside the GPUs 2 * root and 2 * root + 1."""
    return device(f"nic-{root}", {PCIE_ROOT: pcie_root(root), "rdma": True}, **fields)


def resource_slice(pool, devices, driver=NVIDIA, generation=1, part=0, parts=1, **reach):
    """`reach` is such as `allNodes=True`. By default it is the node that is named as the pool."""
    return resource(VERSION, "ResourceSlice", f"{pool}-{driver}-{generation}-{part}", spec={
        "driver": driver, "devices": list(devices), **(reach or {"nodeName": pool}),
        "pool": {"name": pool, "generation": generation, "resourceSliceCount": parts}})


def dra_node(name, gpus=8, nics=(), like_gpu=None, **like_node):
    """A node without a device plugin, and its slices. `nics` are their PCIe roots."""
    slices = {NVIDIA: [gpu(name, minor, **(like_gpu or {})) for minor in range(gpus)],
              NETWORK: list(map(nic, nics))}
    return [node(name, gpus=0, **like_node),
            *(resource_slice(name, some, driver) for driver, some in slices.items() if some)]


# What users ask.

def ask(name="gpu", of=NVIDIA, count=1, selectors=(), capacity=None, **fields):
    """A request. `count` may be "All", and `fields` such as `adminAccess=True`."""
    amount = {"allocationMode": "All"} if count == "All" else {"count": count}
    return {"name": name, "exactly": {
        "deviceClassName": of, "selectors": cel(selectors), **amount, **fields,
        **({"capacity": {"requests": capacity}} if capacity else {})}}


def first_of(name, *asks):
    return {"name": name,
            "firstAvailable": [{"name": each["name"], **each["exactly"]} for each in asks]}


def claim(name, *requests, namespace=None, **devices):
    """For one GPU by default. `devices` is `constraints=[...]` or `config=[...]`."""
    return resource(VERSION, "ResourceClaim", name, namespace=namespace,
                    spec={"devices": {"requests": list(requests) or [ask()], **devices}})


def template(name, *requests, **like_claim):
    made = claim(name, *requests, **like_claim)
    return {**made, "kind": "ResourceClaimTemplate", "spec": {"spec": made["spec"]}}


def uses(*sources):
    """The arguments of `pod` or `gang` for these claims and templates, and no other GPU."""
    fields = {"ResourceClaim": "resourceClaimName",
              "ResourceClaimTemplate": "resourceClaimTemplateName"}
    return {"gpus": 0, "resourceClaims": [
        {"name": f"c{number}", fields[source["kind"]]: source["metadata"]["name"]}
        for number, source in enumerate(sources)]}


def only_node(name):
    return {"nodeSelectorTerms": [
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}]}


# Reading them.

def results_in(stored_claim):
    allocation = stored_claim.get("status", {}).get("allocation", {})
    return allocation.get("devices", {}).get("results") or []


def consumers_in(stored_claim):
    """Their names, by uid."""
    return {user["uid"]: user["name"]
            for user in stored_claim.get("status", {}).get("reservedFor", [])}


def claims_in(stored_pod):
    """Their names. That of a template's is None until the controller has made it."""
    made = {status["name"]: status.get("resourceClaimName")
            for status in stored_pod["status"].get("resourceClaimStatuses", [])}
    return [entry.get("resourceClaimName") or made.get(entry["name"])
            for entry in stored_pod["spec"].get("resourceClaims", [])]
