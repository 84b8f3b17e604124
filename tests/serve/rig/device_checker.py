"""Judges allocations by what the API server saw, which accepts one device in many claims."""

from collections import Counter, defaultdict

from .amounts import holds_room, parse, quantity
from .devices import DRA, FINALIZER, claims_in, consumers_in, results_in
from .history import History, uid_of, version_of


def key_of(thing):
    return thing["metadata"].get("namespace"), thing["metadata"]["name"]


def id_of(result):
    return f"{result['driver']}/{result['pool']}/{result['device']}"


def is_allocated(claim):
    return "allocation" in claim.get("status", {})


def has_finalizer(claim):
    return FINALIZER in claim.get("metadata", {}).get("finalizers", [])


def selects(selector, node):
    def holds(rule, facts):
        value = facts.get(rule["key"])
        is_listed = value in rule.get("values", [])
        return {"In": is_listed, "NotIn": not is_listed, "Exists": value is not None,
                "DoesNotExist": value is None}[rule["operator"]]

    labels, fields = node["metadata"].get("labels", {}), {"metadata.name": node["metadata"]["name"]}
    return not selector or any(
        all(holds(rule, labels) for rule in term.get("matchExpressions", []))
        and all(holds(rule, fields) for rule in term.get("matchFields", []))
        for term in selector["nodeSelectorTerms"])


def options_of(request):
    """By the names that results give them."""
    if "exactly" in request:
        return {request["name"]: request["exactly"]}
    return {f"{request['name']}/{option['name']}": option for option in request["firstAvailable"]}


class Replay:
    """Takes every change in the server's order, and notes in `found` each that breaks a rule. A
    device or node that is gone stays as it last was: no scheduler can rule that race out."""

    def __init__(self):
        self.found = []
        self._devices, self._nodes, self._claims = {}, {}, {}
        self._holders = defaultdict(list)
        # The bound pods that use each claim.
        self._running = defaultdict(set)

    def node(self, change):
        self._nodes[change.thing["metadata"]["name"]] = change.thing

    def slice(self, change):
        spec = change.thing["spec"]
        for device in () if change.is_gone else spec.get("devices") or ():
            self._devices[f"{spec['driver']}/{spec['pool']['name']}/{device['name']}"] = {
                **spec, **device}

    def claim(self, change):
        key, claim = key_of(change.thing), change.thing
        before = self._claims.pop(key, {})
        for device in set(map(id_of, results_in(before))):
            self._holders[device] = [held for held in self._holders[device] if held[0] != key]
        if change.is_gone:
            self._running.pop(key, None)
            return
        self._claims[key] = claim
        for result in results_in(claim):
            if not result.get("adminAccess"):
                self._holders[id_of(result)].append((key, result))
        faults = [f"lost its reservation for {name}, which is bound"
                  for uid, name in consumers_in(before).items()
                  if uid in self._running[key] and uid not in consumers_in(claim)]
        if is_allocated(claim) and not is_allocated(before):
            faults += self._allocation_faults(claim if change.is_listed else before, claim)
        self.found += [f"the claim {key[1]} {fault}" for fault in faults]

    def _allocation_faults(self, before, claim):
        if not has_finalizer(before):
            yield "was allocated before it had the finalizer"
        results, spec = results_in(claim), claim["spec"]["devices"]
        if unknown := set(map(id_of, results)) - set(self._devices):
            yield f"was given {min(unknown)}, which does not exist"
            return
        for request in spec.get("requests") or ():
            yield from self._request_faults(request, results)
        for constraint in spec.get("constraints", []):
            yield from self._constraint_faults(constraint, results)
        for device in sorted(set(map(id_of, results))):
            yield from self._booking_faults(device)

    def _request_faults(self, request, results):
        options = options_of(request)
        given = [result for result in results if result["request"] in options]
        counts = Counter(result["request"] for result in given)
        if len(counts) != 1 or any(options[name].get("count", count) != count
                                   for name, count in counts.items()):
            yield f"was given {len(given)} devices for its request {request['name']}"
        for result in given:
            device, option = self._devices[id_of(result)], options[result["request"]]
            if result.get("adminAccess", False) != option.get("adminAccess", False):
                yield f"was given {id_of(result)} with the wrong access"
            if device.get("allowMultipleAllocations") and not result.get("adminAccess") and (
                    "shareID" not in result or parse(option.get("capacity", {}).get("requests"))
                    - parse(result.get("consumedCapacity"))):
                yield f"books less of {id_of(result)} than it asks"

    def _constraint_faults(self, constraint, results):
        attribute = constraint.get("matchAttribute") or constraint["distinctAttribute"]
        names, values = set(constraint.get("requests", [])), []
        for result in results:
            if not names or names & {result["request"], result["request"].split("/")[0]}:
                has = self._devices[id_of(result)].get("attributes", {})
                values.append(str(has.get(attribute)
                                  or has.get(attribute.removeprefix(result["driver"] + "/"))))
        wanted = 1 if "matchAttribute" in constraint else len(values)
        if values and ("None" in values or len(set(values)) != wanted):
            yield f"breaks its constraint on {attribute}"

    def _booking_faults(self, name):
        device, holders = self._devices[name], self._holders[name]
        if not device.get("allowMultipleAllocations"):
            if len(holders) > 1:
                yield f"was given {name}, which {holders[0][0][1]} holds"
            return
        used = sum((parse(result.get("consumedCapacity")) for _, result in holders), Counter())
        for what, capacity in device.get("capacity", {}).items():
            if used[what] > quantity(capacity["value"]):
                yield f"took {name} above its {capacity['value']} of {what}"
        if len({result.get("shareID") for _, result in holders}) < len(holders):
            yield f"repeats a share's id on {name}"

    def pod(self, change, is_bind):
        pod = change.thing
        for name in claims_in(pod):
            key = pod["metadata"]["namespace"], name
            is_running = holds_room(pod) and not change.is_gone
            (self._running[key].add if is_running else self._running[key].discard)(uid_of(pod))
            if is_bind:
                self.found += [f"{key_of(pod)[1]} was bound though its claim {name} {fault}"
                               for fault in self._bind_faults(pod, self._claims.get(key, {}))]

    def _bind_faults(self, pod, claim):
        if not is_allocated(claim):
            yield "is not allocated"
            return
        if not has_finalizer(claim):
            yield "lacks the finalizer"
        if uid_of(pod) not in consumers_in(claim):
            yield "is not reserved for it"
        where = pod["spec"]["nodeName"]
        if not selects(claim["status"]["allocation"].get("nodeSelector"), self._nodes[where]):
            yield f"does not allow {where}"
        for result in results_in(claim):
            device = self._devices.get(id_of(result), {})
            if device.get("nodeName", where) != where or not selects(device.get("nodeSelector"),
                                                                     self._nodes[where]):
                yield f"has {id_of(result)}, which does not reach {where}"


class DeviceChecker:
    """It adds to a Checker. `excused` holds the names of the claims that a test may leave allocated
    without a pod."""

    def __init__(self, api, checker):
        self.excused = set()
        self._api, self._checker = api, checker
        self.slices = History(api, f"{DRA}/resourceslices")
        self.claims = History(api, f"{DRA}/resourceclaims")

    def close(self):
        self.slices.close()
        self.claims.close()

    def faults(self):
        """A line for each allocation or bind that broke a rule."""
        replay = Replay()
        # No history may lack a change from before `end`, or a rule would seem broken.
        end = version_of(self._api.get("/api/v1/pods?limit=1"))
        steps = [(change, replay.pod, is_bind) for change, is_bind in self._checker.replay()]
        for history, step in ((self.claims, replay.claim), (self.slices, replay.slice),
                              (self._checker.nodes, replay.node)):
            history.catch_up()
            steps += [(change, step) for change in history.changes[:]]
        for change, step, *more in sorted(steps, key=lambda each: each[0].version):
            if change.version <= end:
                step(change, *more)
        return replay.found

    def leaks(self):
        """A line for each claim that is now allocated or reserved for no bound pod."""
        self.claims.catch_up()
        self._checker.pods.catch_up()
        bound = set(map(uid_of, filter(holds_room, self._checker.pods.things())))
        found = []
        for claim in filter(is_allocated, self.claims.things()):
            name, users = claim["metadata"]["name"], consumers_in(claim)
            if name in self.excused:
                continue
            if not users:
                found.append(f"the claim {name} is allocated for no pod")
            found += [f"the claim {name} is reserved for {user}, which does not run"
                      for uid, user in users.items() if uid not in bound]
        return found
