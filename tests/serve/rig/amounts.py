"""What nodes have and pods ask for, by Kubernetes' rules, in exact fractions."""

import functools
import re
from collections import Counter
from fractions import Fraction

UNITS = {"": 1, "n": Fraction(1, 10**9), "u": Fraction(1, 10**6), "m": Fraction(1, 1000),
         **{unit: 1000**power for power, unit in enumerate("kMGTPE", 1)},
         **{unit + "i": 1024**power for power, unit in enumerate("KMGTPE", 1)}}
# HAMi's. No node offers them, and hami.py checks them.
OF_EACH_GPU = ("nvidia.com/gpumem", "nvidia.com/gpumem-percentage", "nvidia.com/gpucores")


@functools.cache
def quantity(text):
    number, unit = re.fullmatch(r"(.*[\d.])([a-zA-Z]*)", text).groups()
    return Fraction(number) * UNITS[unit]


def parse(amounts):
    return Counter({name: quantity(text) for name, text in (amounts or {}).items()})


def allocatable(node):
    return parse(node["status"].get("allocatable"))


def request(pod):
    def asked(part):
        return parse({name: text for name, text in part.get("resources", {}).get("requests", {})
                      .items() if name not in OF_EACH_GPU})

    spec = pod["spec"]
    sidecars, peak = Counter(), Counter()
    for early in spec.get("initContainers", []):
        if early.get("restartPolicy") == "Always":
            sidecars += asked(early)
        else:
            peak |= sidecars + asked(early)
    total = sum(map(asked, spec["containers"]), sidecars) | peak
    return Counter({**total, **asked(spec), "pods": 1}) + parse(spec.get("overhead"))


def holds_room(pod):
    """A terminating pod does too."""
    return "nodeName" in pod["spec"] and pod["status"].get("phase") not in ("Succeeded", "Failed")
