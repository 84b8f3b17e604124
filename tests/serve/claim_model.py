"""Random devices and claims, and every allocation that the API's documentation allows."""

import itertools
from collections import Counter

from rig.amounts import parse, quantity
from rig.device_checker import options_of
from rig.devices import NVIDIA, ask, device, first_of

POLICIES = [None, {"default": "2Gi", "validValues": ["2Gi", "3Gi", "6Gi"]},
            {"default": "4Gi", "validRange": {"min": "2Gi", "step": "2Gi", "max": "6Gi"}}]
SELECTORS = {f"device.attributes['{NVIDIA}'].model == '{model}'": model for model in "ab"}


def random_devices(random):
    """A third of the nodes share theirs."""
    are_shared = random.random() < 1 / 3
    policy = random.choice(POLICIES) if are_shared else None
    sizes = random.choice([["8Gi"], ["12Gi"], ["12Gi"], ["8Gi", "12Gi"]])
    return [device(f"gpu-{minor}",
                   {"type": "gpu", "model": random.choice("aab"), "numa": random.randint(0, 2),
                    **({"root": random.choice([0, 1, "1"])} if random.random() < 0.9 else {})},
                   {"memory": {"value": random.choice(sizes), "requestPolicy": policy}},
                   allowMultipleAllocations=are_shared)
            for minor in range(random.choice([1, 1, 2, 3]) if are_shared else random.randint(5, 8))]


def random_spec(random):
    """The requests and the constraints."""
    def option(name):
        memory = random.choice([None, "1Gi", "2500Mi", "5Gi", "9Gi"])
        return ask(name, count=random.choice([1, 1, 1, 1, 2, 2, 3, "All"]),
                   selectors=random.sample(sorted(SELECTORS), random.randint(0, 1)),
                   capacity=memory and {"memory": memory})

    requests = [first_of(name, option("best"), option("next")) if random.random() < 0.3
                else option(name) for name in ["one", "two"][:random.randint(1, 2)]]
    names = sorted({name for each in requests for name in (each["name"], *options_of(each))})
    constraints = [{kind: f"{NVIDIA}/{random.choice(['root', 'model', 'numa'])}",
                    "requests": random.sample(names, random.randint(0, 1))}
                   for kind in ("matchAttribute", "distinctAttribute") if random.random() < 0.3]
    return requests, constraints


def memory_taken(option, gpu):
    """None if the device will not do, and 0 if it is not shared."""
    capacity = gpu["capacity"]["memory"]
    whole, policy = quantity(capacity["value"]), capacity["requestPolicy"] or {}
    asked = parse(option.get("capacity", {}).get("requests"))["memory"]
    models = {SELECTORS[selector["cel"]["expression"]] for selector in option["selectors"]}
    if asked > whole or models - {gpu["attributes"]["model"]["string"]}:
        return None
    if not gpu["allowMultipleAllocations"]:
        return 0
    if not policy:
        return asked or whole
    if "validValues" in policy:
        allowed = list(map(quantity, policy["validValues"]))
    else:
        bounds = {key: int(amount) for key, amount in parse(policy["validRange"]).items()}
        allowed = range(bounds["min"], bounds["max"] + 1, bounds["step"])
    return min((amount for amount in allowed if amount >= (asked or quantity(policy["default"]))),
               default=None)


def grants_in(results):
    """An allocation, as this file has them: the option, the device and the memory of each part."""
    return sorted((result["request"], result["device"],
                   parse(result.get("consumedCapacity"))["memory"]) for result in results)


def allocations(gpus, held, requests, constraints):
    """Those with the first request's better option come first. `held` is others' grants."""
    named = {gpu["name"]: gpu for gpu in gpus}

    def ways(request):
        for name, option in options_of(request).items():
            grants = [(name, gpu["name"], taken) for gpu in gpus
                      if (taken := memory_taken(option, gpu)) is not None]
            yield from itertools.combinations(grants, option.get("count", max(len(grants), 1)))

    def has_room(grants):
        used = Counter()
        for _, name, taken in held + grants:
            used[name] += taken or quantity(named[name]["capacity"]["memory"]["value"])
        return all(used[name] <= quantity(named[name]["capacity"]["memory"]["value"])
                   for name in used)

    def obeys(constraint, grants):
        attribute = constraint.get("matchAttribute") or constraint["distinctAttribute"]
        values = [str(named[name]["attributes"].get(attribute.split("/")[1]))
                  for option, name, _ in grants if not constraint["requests"]
                  or {option, option.split("/")[0]} & set(constraint["requests"])]
        most = 1 if "matchAttribute" in constraint else len(values)
        return not values or "None" not in values and len(set(values)) == most

    every = (sorted(sum(parts, ())) for parts in itertools.product(*map(ways, requests)))
    return [grants for grants in every
            if has_room(grants) and all(obeys(each, grants) for each in constraints)]
