"""berth finds a node feasible for a pod exactly when the real kube-scheduler does.

Each round asks both about one pod in each of many worlds. $BERTH_SEED picks the worlds, and
$BERTH_LENGTH multiplies the rounds.
"""

import json
import random
import sys
from collections import Counter

from rig import Case, eventually, main
from rig.case import name_of, verdict_in
from rig.scenes import MISJUDGED, SCENES, Scene
from rig.seed import LENGTH, SEED
from rig.worlds import TEAMS, World

KUBE = "default-scheduler"
WORLDS = 42
ROUNDS = 7 * LENGTH
FITS = "it fits"

# kube-scheduler's words for the rules that it applies after resources, and so only to the one node
# that has the probe's.
LATE_RULES = {
    "ReadWriteOncePod": "ReadWriteOncePod",
    "exceed max volume count": "volume limit",
    "topology spread constraints (missing required label)": "spread's key",
    "topology spread constraints": "spread",
    "match pod affinity rules": "affinity",
    "match pod anti-affinity rules": "anti_affinity",
    "existing pods anti-affinity rules": "others' anti-affinity",
}
# Other nodes fail these too, so one is known to have decided only if the probe had no other.
EARLY_RULES = {"requests", "ports", "selector", "node_affinity", "tolerations"}


def deciding_rule(probe, answer):
    refusals = answer.split("preemption:")[0]
    late = [rule for words, rule in LATE_RULES.items() if words in refusals]
    early = probe.features & EARLY_RULES
    return late[0] if late else min(early) if len(early) == 1 else "one of several"


class Differential(Case):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.spaces = [self.new_namespace(labels) for labels in TEAMS]

    def ask(self, scheduler, probes):
        """Returns FITS or the refusal for each, and leaves the worlds as they were."""
        made = self.add_many([
            {**probe.pod, "spec": {**probe.pod["spec"], "schedulerName": scheduler},
             "metadata": {**probe.pod["metadata"],
                          "labels": {**probe.pod["metadata"]["labels"], "probe": "yes"}}}
            for probe in probes])

        def answer(probe, stored):
            now = self.checker.pods.now.get(stored["metadata"]["uid"], stored)
            if "nodeName" in now["spec"]:
                self.assertEqual(now["spec"]["nodeName"], probe.node)
                return FITS
            return (verdict := verdict_in(now)) and ": ".join(verdict)

        for pair in zip(probes, made):
            eventually(lambda: answer(*pair), f"{scheduler} to judge {name_of(pair[1])}")
        answers = list(map(answer, probes, made))
        for space in self.spaces:
            self.api.remove(f"/api/v1/namespaces/{space}/pods?labelSelector=probe")
        return answers

    def build(self, worlds):
        """The schedulers start last, so that both know all of it."""
        self.add_many(thing for world in worlds for thing in world.things)
        for world in worlds:
            for each in world.leaving:
                self.terminate(each)
            for each in world.finished:
                self.set_phase(each, "Succeeded")
        self.start_kube_scheduler()
        self.berth("--leader-elect=false")

    def test_both_agree_on_each_option(self):
        table = SCENES | MISJUDGED
        scenes = {name: Scene(number, self.spaces, others, **options)
                  for number, (name, (_, others, options)) in enumerate(table.items())}
        self.build(scenes.values())
        for scheduler, names in ((KUBE, SCENES), ("berth", table)):
            answers = self.ask(scheduler, [scenes[name].probe for name in names])
            self.assertEqual({name: answer for name, answer in zip(names, answers)
                              if (answer == FITS) != table[name][0]}, {}, scheduler)

    def test_both_agree_on_random_worlds(self):
        worlds = [World(random.Random(f"{SEED} {number}"), number, self.spaces)
                  for number in range(WORLDS)]
        self.build(worlds)
        tally, passed, disputes = Counter(), Counter(), []
        for turn in range(ROUNDS):
            probes = [world.probe(f"{world.name}-probe-{turn}") for world in worlds]
            ours = self.ask("berth", probes)
            for world, probe, our, their in zip(worlds, probes, ours, self.ask(KUBE, probes)):
                if (our == FITS) != (their == FITS):
                    # kube-scheduler may hear of a new pod before it has heard that an old one went.
                    their = self.ask(KUBE, [probe])[0]
                if (our == FITS) != (their == FITS):
                    disputes.append(self.describe(world, probe, our, their))
                tally[FITS if their == FITS else deciding_rule(probe, their)] += 1
                passed.update(probe.features if their == FITS else ())

        print(f"seed {SEED}: {dict(tally)}", file=sys.stderr)
        if disputes:
            self.fail("\n".join([f"{len(disputes)} differ with seed {SEED}", *disputes[:3]]))
        self.assertTrue(0.3 < tally[FITS] / tally.total() < 0.7, "both verdicts are common")
        self.assertEqual({*LATE_RULES.values(), *EARLY_RULES} - set(tally), set(), "never decided")
        self.assertEqual({*EARLY_RULES, "affinity", "anti_affinity", "spread", "volumes"},
                         set(passed), "each is passed too")

    def describe(self, world, probe, our, their):
        things = [{"name": name_of(thing), "namespace": thing["metadata"].get("namespace"),
                   "labels": thing["metadata"]["labels"], **thing["spec"]}
                  for thing in (probe.pod, *world.things)]
        return "\n".join([
            f"On {probe.node}:", f"  berth: {our}", f"  kube-scheduler: {their}",
            f"  namespaces: {dict(zip(self.spaces, TEAMS))}",
            f"  terminating: {list(map(name_of, world.leaving))}",
            f"  finished: {list(map(name_of, world.finished))}",
            *(f"  {json.dumps(thing)}" for thing in things)])


if __name__ == "__main__":
    main()
