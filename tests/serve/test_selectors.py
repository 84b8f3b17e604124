"""berth judges CEL selectors and claims as the real kube-scheduler does.

$BERTH_SEED picks the random ones, and $BERTH_LENGTH multiplies their number.
"""

import contextlib
import json
import random
import sys
import uuid
from collections import Counter

import claim_model
from rig import Case, Refused, eventually, main, node, pod
from rig.case import name_of, verdict_in
from rig.device_checker import options_of
from rig.devices import (DRA, NVIDIA, ask, claim, device_class, gpu, opaque, resource_slice,
                         results_in, uses)
from rig.history import uid_of
from rig.seed import LENGTH, SEED
from selector_cases import (ERROR, FALSE, KNOWN, SUBJECT, TRUE, UNSUPPORTED, random_selector,
                            spelled_out)

KUBE = "default-scheduler"
SELECTORS = 60 * LENGTH
WORLDS = 30 * LENGTH
ROUNDS = 3


def trips_kube_scheduler(gpus, requests, constraints):
    """Whether version 1.34 might depart from the API's documentation. Only the model judges those.

    It checks a request's nth device against the capacity of the slice's nth, and crashes if there
    is none. For distinctAttribute it keeps one value a request, and lets equal strings pass. And
    when `All` fails, it tries no other alternative, nor other devices for an earlier request.
    """
    options = [option for request in requests for option in options_of(request).values()]
    takes_several = any(option.get("count") != 1 for option in options)
    if len({str(gpu["capacity"]) for gpu in gpus}) > 1 and "9Gi" in str(options):
        return True
    if gpus[0]["allowMultipleAllocations"] and (takes_several or len(gpus) > 1):
        return True
    distinct = [each["distinctAttribute"] for each in constraints if "distinctAttribute" in each]
    if distinct and (takes_several or not distinct[0].endswith("/numa")):
        return True
    return "All" in str([requests[0].get("firstAvailable"), requests[1:]])


class Judged(Case):
    """No controller runs, so an allocation stays until its claim is removed."""

    maxDiff = None

    def setUp(self):
        super().setUp()
        self.add(device_class(NVIDIA))

    def _empty(self, space):
        super()._empty(space)
        self.api.remove(f"{DRA}/namespaces/{space}/resourceclaims")

    def make(self, thing):
        return self.api.create(self.api.collection_of(thing, self.space), thing)

    def make_user(self, scheduler, wanted, **like_pod):
        return self.make(pod(name_of(wanted), scheduler=scheduler, **uses(wanted), **like_pod))

    def start_both(self):
        self.start_kube_scheduler()
        self.berth("--leader-elect=false")

    def outcome(self, stored):
        """TRUE if it is bound, its verdict, or None while its scheduler lacks its claim."""
        now = self.checker.pods.now.get(uid_of(stored), stored)
        if "nodeName" in now["spec"]:
            return TRUE
        verdict = verdict_in(now)
        return verdict if verdict and verdict.reason != "WaitingForDevices" else None

    def await_outcome(self, stored):
        return eventually(lambda: self.outcome(stored), f"a verdict on {name_of(stored)}")


class Selectors(Judged):
    def pose(self, texts):
        """A pod of each scheduler's for each selector that the API server accepts."""
        pods = {}
        for number, text in enumerate(dict.fromkeys(texts)):
            request = ask(selectors=[spelled_out(text)])
            try:
                pods[text] = [self.make_user(each, self.make(claim(f"{each}-{number}", request)))
                              for each in ("berth", KUBE)]
            except Refused as refusal:
                self.assertIn("cel.expression", str(refusal))
        return pods

    def test_both_find_the_same_true_false_or_in_error(self):
        known = {text: kind for kind, texts in KNOWN.items() for text in texts}
        dice = random.Random(SEED)
        self.add(node("n1", gpus=0, resources={"pods": 100_000}), resource_slice("n1", [SUBJECT]))
        pods = self.pose([*known, *UNSUPPORTED, *(random_selector(dice) for _ in range(SELECTORS))])
        self.start_both()
        said = {text: list(map(self.await_outcome, pair)) for text, pair in pods.items()}

        def kind_of(outcome):
            if outcome == TRUE:
                return TRUE
            has_failed = outcome.reason == "Refused" or "CEL runtime error" in outcome.message
            return ERROR if has_failed else FALSE

        for text, words in UNSUPPORTED.items():
            ours, theirs = said.pop(text)
            self.assertEqual((kind_of(ours), theirs), (ERROR, TRUE), text)
            self.assertIn(words, ours.message)
        self.assertEqual({text: kind_of(said[text][1]) for text in known}, known)
        self.assertIn("no such key: none", said["@.none == 1"][0].message)
        self.assertEqual({text: (ours, theirs) for text, (ours, theirs) in said.items()
                          if kind_of(ours) != kind_of(theirs)}, {}, f"seed {SEED}")
        tally = Counter(kind_of(pair[1]) for text, pair in said.items() if text not in known)
        print(f"seed {SEED}: {dict(tally)}", file=sys.stderr)
        self.assertGreater(min(tally[kind] for kind in KNOWN), SELECTORS / 20, "each is common")


class World:
    """A node, which fills up from round to round."""

    def __init__(self, number):
        self.name, self.dice, self.held = f"n{number}", random.Random(f"{SEED} {number}"), []
        self.gpus = claim_model.random_devices(self.dice)

    def next_claim(self):
        self.requests, self.constraints = claim_model.random_spec(self.dice)
        self.allowed = claim_model.allocations(self.gpus, self.held, self.requests,
                                               self.constraints)
        self.is_for_both = not trips_kube_scheduler(self.gpus, self.requests, self.constraints)

    def __str__(self):
        facts = {key: getattr(self, key) for key in ("gpus", "held", "requests", "constraints")}
        return f"seed {SEED}, {self.name}: {json.dumps(facts, default=int)}"


class Claims(Judged):
    def ask(self, scheduler, worlds, turn, keeps):
        """Holds it to the model. What it allocates stays in each world that it `keeps`."""
        claims = [self.make(claim(f"{scheduler}-{world.name}-{turn}", *world.requests,
                                  constraints=world.constraints)) for world in worlds]
        pods = [self.make_user(scheduler, wanted,
                               nodeSelector={"kubernetes.io/hostname": world.name})
                for world, wanted in zip(worlds, claims)]
        for world, wanted, user in zip(worlds, claims, pods):
            if world.allowed:
                # It may hear of the pod before it has heard that another's devices are free.
                with contextlib.suppress(AssertionError):
                    eventually(lambda: self.outcome(user) == TRUE, patience=20)
            outcome = self.await_outcome(user)
            story = f"{scheduler}: {outcome}; {world}"
            self.assertEqual(outcome == TRUE, bool(world.allowed), story)
            grants = []
            if world.allowed:
                grants = claim_model.grants_in(results_in(self.read(wanted)))
                self.assertIn(grants, world.allowed, story)
                self.assertEqual(grants[0][0], world.allowed[0][0][0], f"not the best; {story}")
            if grants and keeps(world):
                world.held += grants
            else:
                self.remove(user, wanted)

    def test_both_allocate_just_what_the_model_allows(self):
        worlds = list(map(World, range(WORLDS)))
        self.add_many(thing for world in worlds for thing in (
            node(world.name, gpus=0), resource_slice(world.name, world.gpus)))
        self.start_both()
        tally, met = Counter(), Counter()
        for turn in range(ROUNDS):
            for world in worlds:
                world.next_claim()
                tally[world.is_for_both, bool(world.allowed)] += 1
                asked = str([world.requests, world.constraints]) if world.allowed else ""
                met.update(word for word in ("All", "firstAvailable", "matchAttribute",
                                             "distinctAttribute", "capacity") if word in asked)
            self.ask("berth", worlds, turn, lambda world: not world.is_for_both)
            self.ask(KUBE, [world for world in worlds if world.is_for_both], turn, lambda _: True)
        print(f"seed {SEED}: (both judge, it fits): {dict(tally)}, {dict(met)}", file=sys.stderr)
        self.assertEqual((len(tally), len(met)), (4, 5), "each kind of case was met")


class Corners(Judged):
    def judge(self, gpus, *requests):
        wanted = self.make(claim("wanted", *requests))
        self.add(node("n1", gpus=0), resource_slice("n1", gpus))
        self.berth("--leader-elect=false")
        return self.await_outcome(self.make_user("berth", wanted))

    def test_a_share_counts_with_or_without_the_domain_in_its_capacitys_name(self):
        share = {"request": "gpu", "driver": NVIDIA, "pool": "n1", "device": "gpu-0",
                 "shareID": str(uuid.uuid4()), "consumedCapacity": {f"{NVIDIA}/memory": "60Gi"}}
        self.api.patch(self.path_of(self.make(claim("other"))) + "/status",
                       {"status": {"allocation": {"devices": {"results": [share]}}}})
        outcome = self.judge([gpu("n1", 0, allowMultipleAllocations=True)],
                             ask(capacity={"memory": "30Gi"}))
        self.assertIn("Unschedulable", outcome)

    def test_an_error_on_a_device_that_is_withheld_refuses_no_pod(self):
        gpus = [gpu("n1", 0, memory="100u"), gpu("n1", 1, attributes={"new": True})]
        self.assertEqual(self.judge(gpus, ask(selectors=[spelled_out("@.new")])), TRUE)

    def test_a_classes_configs_are_given_once_for_all_its_requests(self):
        self.add(device_class("tuned", config=[opaque({"n": n}) for n in range(9)]))
        names = [f"r{minor}" for minor in range(8)]
        self.assertEqual(self.judge([gpu("n1", minor) for minor in range(8)],
                                    *(ask(name, "tuned") for name in names)), TRUE)
        self.assertEqual(self.read(claim("wanted"))["status"]["allocation"]["devices"]["config"],
                         [opaque({"n": n}, source="FromClass", requests=names) for n in range(9)])


if __name__ == "__main__":
    main()
