"""The checker that watches every other test does fire, and only when it should."""

import unittest

from rig import Case, DeviceCase, eventually, gang, main, node, pod
from rig.devices import (MIG, NETWORK, NVIDIA, PCIE_ROOT, ask, claim, dra_node, first_of, mig, nic,
                         resource_slice, template, uses)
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


class DeviceChecks(DeviceCase):
    def assert_faults(self, *expected):
        self.assertEqual(self.devices.faults(), list(expected))
        self.devices.faults = list

    def test_a_device_is_in_one_claim_at_a_time(self):
        first, second, third = map(claim, ["first", "second", "third"])
        self.add(*dra_node("n1"), first, second, third)
        self.allocate(first, "n1", "gpu-0")
        self.allocate(second, "n1", "gpu-0")
        self.remove(first, second)
        self.allocate(third, "n1", "gpu-0")
        self.assert_faults(f"the claim second was given {NVIDIA}/n1/gpu-0, which first holds")

    def test_shares_stay_within_the_capacity(self):
        self.add(*dra_node("n1", 1, like_gpu={"allowMultipleAllocations": True}))
        for number, (asked, booked) in enumerate([(40, 40), (50, 40), (1, 1)]):
            made = self.add(claim(f"c{number}", ask(capacity={"memory": f"{asked}Gi"})))
            self.allocate(made, "n1", "gpu-0", shareID=made["metadata"]["uid"],
                          consumedCapacity={"memory": f"{booked}Gi"})
        self.assert_faults(f"the claim c1 books less of {NVIDIA}/n1/gpu-0 than it asks",
                           f"the claim c2 took {NVIDIA}/n1/gpu-0 above its 80Gi of memory")

    def test_an_allocation_is_what_was_asked_and_follows_the_finalizer(self):
        ghost, short, early = claim("ghost"), claim("short", ask(count=2)), claim("early")
        apart = claim("apart", ask(count=2), constraints=[{"matchAttribute": PCIE_ROOT}])
        self.add(*dra_node("n1"), ghost, short, apart, early)
        self.allocate(ghost, "n1", "gpu-8")
        self.allocate(short, "n1", "gpu-0")
        self.allocate(apart, "n1", "gpu-1", "gpu-2")
        self.api.patch(self.path_of(early) + "/status", {"status": {"allocation": {"devices": {
            "results": [{"request": "gpu", "driver": NVIDIA, "pool": "n1", "device": "gpu-3"}]}}}})
        self.assertEqual(self.devices.leaks(), ["the claim early is allocated for no pod"])
        self.remove(early)
        self.assert_faults(f"the claim ghost was given {NVIDIA}/n1/gpu-8, which does not exist",
                           "the claim short was given 1 devices for its request gpu",
                           f"the claim apart breaks its constraint on {PCIE_ROOT}",
                           "the claim early was allocated before it had the finalizer")

    def test_a_bound_pod_has_its_claims_and_keeps_them(self):
        mine = claim("mine")
        self.add(*dra_node("n1"), *dra_node("n2"), mine,
                 *(pod(name, **uses(mine)) for name in ("hasty", "stray", "robbed")))
        self.bind("hasty", "n1")
        self.remove("hasty")
        self.allocate(mine, "n1", "gpu-0")
        self.reserve(mine, "stray", "robbed")
        self.devices.excused.clear()
        self.bind("stray", "n2")
        self.assertEqual(self.devices.leaks(),
                         ["the claim mine is reserved for robbed, which does not run"])
        self.bind("robbed", "n1")
        self.reserve(mine, "stray")
        self.assert_faults(
            "hasty was bound though its claim mine is not allocated",
            "stray was bound though its claim mine does not allow n2",
            f"stray was bound though its claim mine has {NVIDIA}/n1/gpu-0, which does not reach n2",
            "the claim mine lost its reservation for robbed, which is bound")

    def test_kube_scheduler_passes_and_the_controller_frees_its_claims(self):
        self.start_kube_scheduler()
        beside = template("beside", ask(count=2), ask("nic", NETWORK),
                          constraints=[{"matchAttribute": PCIE_ROOT}])
        share = template("share", ask(capacity={"memory": "100Gi"}))
        either = template("either", first_of("any", ask("many", NETWORK, 3), ask("part", MIG)))
        remote = claim("remote", ask("nic", NETWORK, selectors=[
            "device.attributes['resource.kubernetes.io'].pcieRoot == 'pci0000:00'"]))
        wishes = {"beside": beside, "either": either, "share-0": share, "share-1": share,
                  "remote-0": remote, "remote-1": remote}
        self.add(*dra_node("n1", nics=[2]), node("n2", gpus=0), beside, share, either, remote,
                 resource_slice("fabric", [nic(0)], NETWORK, allNodes=True),
                 resource_slice("n2", [mig("n2", 1, 0)]),
                 *dra_node("n3", 1, like_gpu={"memory": "200Gi", "allowMultipleAllocations": True}))
        for name, source in reversed(wishes.items()):
            self.await_bound(self.add(pod(name, scheduler="default-scheduler", **uses(source))))
        self.assertEqual(list(map(self.devices_of, wishes)), [
            ["gpu-4", "gpu-5", "nic-2"], ["gpu-1-mig-0"], *[["gpu-0"]] * 2, *[["nic-0"]] * 2])
        self.remove("beside")
        self.set_phase("either", "Succeeded")
        eventually(lambda: sum("allocation" in each["status"]
                               for each in self.devices.claims.things()) == 3, "two to be freed")


if __name__ == "__main__":
    main()
