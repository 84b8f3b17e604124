"""The soak's nodes of DRA and of HAMi, what pods wish of them, and a plain model of what fits."""

import itertools
import math
from collections import Counter
from fractions import Fraction

from .amounts import holds_room, quantity
from .devices import (DRA, NETWORK, NVIDIA, PCIE_ROOT, ask, claim, dra_node, gpu, nic,
                      resource_slice, results_in, template, uses)
from .hami import card, hami_node, share, uuid_of
from .hami_rules import load_of
from .objects import pod

GPUS = 4
MEMORY_MIB = 24576
NICS = [0, 1]
DRA_NODES, HAMI_NODES = ["d0", "d1", "d2"], ["h0", "h1"]
# The GPUs of the other DRA nodes go whole to any claim.
SHARING = ["d1", "d2", *HAMI_NODES]
# So many GPUs, or such a part of one. "linked" is a GPU with the NIC beside it.
WISHES = {"quarter": Fraction(1, 4), "half": Fraction(1, 2), "one": 1, "two": 2, "four": 4}
LIKE_NODE = {"cpu": 64, "resources": {"pods": 12},
             "taints": [{"key": "devices", "effect": "NoSchedule"}]}
# Any number of pods share it, on any node.
FABRIC = claim("fabric", ask("nic", NETWORK, selectors=[
    "device.attributes['resource.kubernetes.io'].pcieRoot == 'pci0000:e0'"]))


def has_wish(stored_pod):
    return "wish" in stored_pod["metadata"].get("labels", {})


def like_gpu(on):
    return {"memory": f"{MEMORY_MIB}Mi", "allowMultipleAllocations": on in SHARING}


def template_for(wish, size):
    return template(wish, ask(count=size) if size >= 1 else
                    ask(capacity={"memory": f"{size * MEMORY_MIB}Mi"}))


def shape_of(pool, wish, asked):
    return {**asked, "labels": {"wish": wish}, "nodeSelector": {"pool": pool},
            "tolerations": [{"key": "devices", "operator": "Exists"}]}


class DevicePools:
    """`shapes` are arguments for `pod` and `gang`."""

    def __init__(self, case):
        self._case = case
        self._generations = itertools.count(2)
        self._slices = {}
        for name in DRA_NODES:
            made = dra_node(name, GPUS, NICS, like_gpu(name), labels={"pool": "dra"}, **LIKE_NODE)
            case.add(*made)
            self._slices[name] = made[1]
        for name in HAMI_NODES:
            cards = [card(name, index, devmem=MEMORY_MIB) for index in range(GPUS)]
            case.add(hami_node(name, cards, labels={"pool": "hami"}, **LIKE_NODE))
        templates = {wish: template_for(wish, size) for wish, size in WISHES.items()}
        templates["linked"] = template("linked", ask(), ask("nic", NETWORK),
                                       constraints=[{"matchAttribute": PCIE_ROOT}])
        case.add(*templates.values(), FABRIC,
                 resource_slice("fabric", [nic(7)], NETWORK, allNodes=True))
        self.shapes = [
            *(shape_of("dra", wish, uses(made)) for wish, made in templates.items()),
            *(shape_of("dra", wish, uses(templates[wish], FABRIC)) for wish in ("half", "one")),
            *(shape_of("hami", wish, {"gpus": size} if size >= 1 else
                       {"resources": share(percent=100 * size)}) for wish, size in WISHES.items())]

    def republish(self, any_of):
        """As a driver that restarts. It may have lost a GPU, and lists them in another order."""
        name = any_of(DRA_NODES)
        minors = any_of([[3, 2, 1, 0], [0, 1, 2, 3], [1, 2, 3]])
        self._case.remove(self._slices[name])
        self._slices[name] = self._case.add(resource_slice(
            name, [gpu(name, minor, **like_gpu(name)) for minor in minors],
            generation=next(self._generations)))

    def fillers(self):
        """More than enough to take every GPU that is free."""
        return [pod(f"device-filler-{number}-{copy}", **shape)
                for number, shape in enumerate(self.shapes) for copy in range(6)
                if shape["labels"]["wish"] in ("quarter", "one", "linked")]


class Stock:
    """What is free now."""

    def __init__(self, api, pods):
        self._there = {(each["spec"]["pool"]["name"], device["name"])
                       for each in api.items(f"{DRA}/resourceslices")
                       for device in each["spec"]["devices"]}
        self._used = Counter()
        for result in (one for each in api.items(f"{DRA}/resourceclaims")
                       for one in results_in(each)):
            is_share = result["driver"] == NVIDIA and "consumedCapacity" in result
            self._used[result["pool"], result["device"]] += (
                quantity(result["consumedCapacity"]["memory"]) / 2**20 / MEMORY_MIB if is_share
                else 1)
        load = sum(map(load_of, filter(holds_room, pods)), Counter())
        for on, index in itertools.product(HAMI_NODES, range(GPUS)):
            self._there.add((on, f"gpu-{index}"))
            taken = load[uuid_of(on, index), "devmem"]
            self._used[on, f"gpu-{index}"] = Fraction(taken, MEMORY_MIB)

    def seats(self, stored_pod, on):
        """How many such pods the node's devices could serve."""
        def free(device):
            return 1 - self._used[on, device] if (on, device) in self._there else 0

        if not has_wish(stored_pod):
            return math.inf
        wish = stored_pod["metadata"]["labels"]["wish"]
        gpus = [free(f"gpu-{minor}") for minor in range(GPUS)]
        if wish == "linked":
            return sum(free(f"nic-{root}") for root in NICS if 1 in gpus[2 * root:2 * root + 2])
        if WISHES[wish] < 1 and on in SHARING:
            return sum(part // WISHES[wish] for part in gpus)
        return gpus.count(1) // math.ceil(WISHES[wish])
