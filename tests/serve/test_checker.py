"""The checker that watches every other test does fire, and only when it should."""

import unittest

from rig import Case, gang, main, node, pod
from rig.objects import GPU, container


class Checks(Case):
    def verdict_on(self, deeds):
        """Runs `deeds` as a test of its own, and returns its failures."""
        result = unittest.TestResult()
        type("Inner", (Case,), {"runTest": deeds, "plane": self.plane, "api": self.api})().run(
            result)
        # This test's checker saw the same.
        self.checker.overcommits = list
        return "".join(text for _, text in result.failures + result.errors)

    def test_a_passing_overcommit_fails_the_test(self):
        def deeds(test):
            test.add(node("n1"), pod("first", gpus=5, on="n1"), pod("second", gpus=4))
            test.terminate("first")
            test.bind("second", "n1")
            test.remove("first")

        self.assertIn(f"binding second took n1 to 9 {GPU} of 8", self.verdict_on(deeds))

    def test_every_resource_and_container_counts(self):
        def deeds(test):
            early = [container("side", cpu="500m", restartPolicy="Always"),
                     container("setup", cpu="1600m")]
            test.add(node("n1", cpu=2), pod("hungry", cpu=1, initContainers=early),
                     node("n2", resources={"pods": 1}), pod("there", on="n2"), pod("extra"))
            test.bind("hungry", "n1")
            test.bind("extra", "n2")

        verdict = self.verdict_on(deeds)
        self.assertIn("took n1 to 21/10 cpu of 2", verdict)
        self.assertIn("took n2 to 2 pods of 1", verdict)

    def test_a_bind_is_judged_by_the_nodes_size_at_the_time(self):
        def deeds(test):
            test.add(node("n1"), pod("early", gpus=6), pod("racing"), pod("late"))
            test.bind("early", "n1")
            with test.checker.racing():
                test.set_gpus("n1", 5)
                test.bind("racing", "n1")
            test.bind("late", "n1")

        verdict = self.verdict_on(deeds)
        self.assertIn(f"binding late took n1 to 8 {GPU} of 5", verdict)
        self.assertNotRegex(verdict, "binding (early|racing)")

    def test_room_that_came_free_may_be_taken(self):
        self.add(node("n1"), pod("gone", gpus=4, on="n1"), pod("done", gpus=4, on="n1"),
                 pod("next", gpus=8))
        self.remove("gone")
        self.set_phase("done", "Succeeded")
        self.bind("next", "n1")
        self.assertEqual(self.checker.binds(), [("next", "n1")])
        self.assertEqual(self.checker.overcommits(), [])

    def test_a_gang_is_half_bound_until_it_has_run_whole(self):
        self.add(node("n1"), *gang("g", 3))
        self.bind("g-0", "n1")
        self.bind("g-1", "n1")
        self.assertEqual(self.checker.half_bound(), ["the gang g has 2 of 3 pods bound"])
        self.bind("g-2", "n1")
        self.remove("g-0")
        self.assertEqual(self.checker.half_bound(), [])

    def test_a_gang_that_is_undone_is_not_half_bound(self):
        self.add(node("n1"), *gang("g", 2))
        self.bind("g-0", "n1")
        self.terminate("g-0")
        self.assertEqual(self.checker.half_bound(), [])


if __name__ == "__main__":
    main()
