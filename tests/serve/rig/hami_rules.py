"""Judges every bind on a node of HAMi's, by the rules of its plugin and its own scheduler."""

import json
import re
from collections import Counter, defaultdict
from datetime import datetime

from .amounts import holds_room, parse
from .history import uid_of
from .objects import GPU

REGISTER, LOCK = "hami.io/node-nvidia-register", "hami.io/mutex.lock"
PHASE = "hami.io/bind-phase"
ALLOCATED, TO_ALLOCATE = "hami.io/vgpu-devices-allocated", "hami.io/vgpu-devices-to-allocate"
OLD_FIELDS = ("id", "count", "devmem", "devcore", "type", "numa", "health", "index", "mode")
SLOTS = re.compile(r"(([\w-]+,NVIDIA,\d+,\d+:)*;)+")


def marks_of(thing):
    return thing["metadata"].get("annotations", {})


def holder_of(node):
    """The namespace and name in its lock. Both are None if there are none."""
    return (*marks_of(node).get(LOCK, "").split(",")[1:], None, None)[:2]


def is_old(node):
    return not marks_of(node)[REGISTER].startswith("[")


def cards_of(node):
    """By UUID. What is zero or false may be missing."""
    text = marks_of(node)[REGISTER]
    cards = json.loads(text) if not is_old(node) else [
        {key: json.loads(word) if re.fullmatch(r"\d+|true|false", word) else word
         for key, word in zip(OLD_FIELDS, entry.split(","))} for entry in text.split(":")[:-1]]
    return {card["id"]: card for card in cards}


def slots_in(text):
    """For each container, (UUID, memory, cores) of each of its GPUs."""
    return [[(uuid, int(memory), int(cores))
             for uuid, _, memory, cores in (entry.split(",") for entry in slot.split(":")[:-1])]
            for slot in text.split(";")[:-1]]


def limits_of(container):
    return parse(container.get("resources", {}).get("limits"))


def containers_of(pod):
    return pod["spec"].get("initContainers", []) + pod["spec"]["containers"]


def asks_for_gpus(pod):
    return any(limits_of(one)[GPU] for one in containers_of(pod))


def due(limits, card):
    """The memory and cores that a container is to have of this card."""
    memory, percent, cores = (limits.get(f"nvidia.com/{name}")
                              for name in ("gpumem", "gpumem-percentage", "gpucores"))
    if cores is None:
        cores = 100 if percent == 100 or (percent is None and memory is None) else 0
    return memory or card["devmem"] * (percent or 100) // 100, cores


def may_have(pod, node, card):
    def listed(thing, key):
        return [word.strip() for word in marks_of(thing).get(key, "").split(",") if word.strip()]

    def allowed(what, matches):
        wanted, shunned = (listed(pod, f"nvidia.com/{use}-gpu{what}") for use in ("use", "nouse"))
        return (not wanted or any(map(matches, wanted))) and not any(map(matches, shunned))

    return (card.get("health") and card.get("mode", "hami-core") in ("hami-core", "mps")
            and card["id"] not in listed(node, "hami.io/device-cordon")
            and allowed("type", lambda word: word.upper() in card["type"].upper())
            and allowed("uuid", lambda word: word == card["id"]))


def load_in(slot):
    """By (UUID, field of a card)."""
    return Counter({(uuid, field): amount for uuid, *given in slot
                    for field, amount in zip(("devmem", "devcore", "count"), (*given, 1))})


def starts_of(pod):
    """Yields each slot, the load of the pod's containers that still run when its own starts, and
    whether that runs on. An init container ends before the next starts."""
    slots = slots_in(marks_of(pod).get(ALLOCATED, ""))
    early = pod["spec"].get("initContainers", []) if len(slots) == len(containers_of(pod)) else []
    running = Counter()
    for place, slot in enumerate(slots):
        lasts = place >= len(early) or early[place].get("restartPolicy") == "Always"
        yield slot, running, lasts
        if lasts:
            running = running + load_in(slot)


def load_of(pod):
    most = Counter()
    for slot, running, lasts in starts_of(pod):
        if lasts or pod["status"].get("phase") == "Pending":
            most |= running + load_in(slot)
    return most


def faults_in_form(pod, node):
    meta, marks = pod["metadata"], marks_of(pod)
    if holder_of(node) != (meta["namespace"], meta["name"]):
        yield f"the lock was {marks_of(node).get(LOCK)}"
    else:
        datetime.strptime(marks_of(node)[LOCK].split(",")[0], "%Y-%m-%dT%H:%M:%S%z")
    expected = {"hami.io/vgpu-node": re.escape(node["metadata"]["name"]), PHASE: "allocating",
                "hami.io/vgpu-time": r"\d{10}", "hami.io/bind-time": r"\d{10}", ALLOCATED: SLOTS,
                TO_ALLOCATE: re.escape(marks.get(ALLOCATED, ""))}
    for key, pattern in expected.items():
        if not re.fullmatch(pattern, marks.get(key, "")):
            yield f"{key} was {marks.get(key)}"


def faults_in_slots(pod, node, init_slots):
    cards, slots = cards_of(node), slots_in(marks_of(pod)[ALLOCATED])
    containers = containers_of(pod)
    if not init_slots or is_old(node):
        containers = pod["spec"]["containers"]
        if any(limits_of(one)[GPU] for one in pod["spec"].get("initContainers", [])):
            yield "this plugin cannot serve its init container"
    if len(slots) != len(containers):
        yield f"it had {len(slots)} slots for {len(containers)} containers"
    for container, slot in zip(containers, slots):
        limits, name = limits_of(container), container["name"]
        if not len(slot) == len({uuid for uuid, *_ in slot}) == limits[GPU]:
            yield f"{name} had {slot} for {limits[GPU]} GPUs"
        for uuid, *given in slot:
            if uuid not in cards or not may_have(pod, node, cards[uuid]):
                yield f"{name} may not have {uuid}"
            elif tuple(given) != due(limits, cards[uuid]):
                yield f"{name} had {given} of {uuid}"
        numas = {cards.get(uuid, {}).get("numa", 0) for uuid, *_ in slot}
        if marks_of(pod).get("nvidia.com/numa-bind") == "true" and len(numas) > 1:
            yield f"{name} spanned NUMA nodes"


def faults_in_room(pod, node, others):
    cards, theirs = cards_of(node), sum(map(load_of, others), Counter())
    for slot, running, _ in starts_of(pod):
        before = theirs + running
        for (uuid, field), amount in load_in(slot).items():
            if before[uuid, field] + amount > cards.get(uuid, {}).get(field, 0):
                yield f"{uuid} was taken to {before[uuid, field] + amount} {field}"
        for uuid, _, cores in slot:
            total = cards.get(uuid, {}).get("devcore")
            is_exclusive = cores == total == 100
            if before[uuid, "count"] and (is_exclusive or before[uuid, "devcore"] == total):
                yield f"{uuid} was shared though a container had all its cores"


def is_in_flight(pod):
    """The kubelet may yet ask the plugin for its GPUs."""
    return (marks_of(pod).get(PHASE) == "allocating" and pod["status"].get("phase") == "Pending"
            and "deletionTimestamp" not in pod["metadata"])


def breaches(checker, init_slots, excused):
    pods = list(checker.replay())
    checker.nodes.catch_up()
    changes = pods + [(change, None) for change in checker.nodes.changes[:]]
    found, nodes, tenants = [], {}, defaultdict(dict)
    for change, is_bind in sorted(changes, key=lambda pair: pair[0].version):
        thing, name = change.thing, change.thing["metadata"]["name"]
        if is_bind is None:
            was = holder_of(nodes.get(name, thing))
            nodes[name] = thing
            found += [f"the lock of {name} was taken from {was[1]} before the plugin had served it"
                      for pod in tenants[name].values() if is_in_flight(pod)
                      and was == (pod["metadata"]["namespace"], pod["metadata"]["name"])
                      and was != holder_of(thing) and was[1] not in excused]
            continue
        where = thing["spec"].get("nodeName")
        tenants[where].pop(uid_of(thing), None)
        if change.is_gone or not holds_room(thing):
            continue
        others, node = list(tenants[where].values()), nodes.get(where)
        tenants[where][uid_of(thing)] = thing
        if (is_bind and name not in excused and asks_for_gpus(thing) and node
                and REGISTER in marks_of(node)):
            faults = list(faults_in_form(thing, node)) or [
                *faults_in_slots(thing, node, init_slots), *faults_in_room(thing, node, others)]
            faults += [f"{other['metadata']['name']} was still in flight"
                       for other in others if is_in_flight(other)]
            found += [f"binding {name} to {where}: {fault}" for fault in faults]
    return found
