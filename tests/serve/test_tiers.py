"""Network tiers from node labels, NVLink cliques and HyperNodes."""

from features import RACK, Feature, foreign, members, pod_group
from rig import gang, main, node, pod, resource

BLOCK = "example.com/block"
CLIQUE = "nvidia.com/gpu.clique"


def racked(names, key=RACK):
    """A node's rack is its first letter. Racks a and b are one block, and c and d another."""
    return [node(name, labels={key: name[0], BLOCK: "ab" if name < "c" else "cd"})
            for name in names.split()]


def near(name, size, count=None, **wishes):
    return gang(name, size, count, {f"berth/{wish}": tier for wish, tier in wishes.items()}, gpus=8)


def hyper_node(name, tier, tier_name, kind, *selectors):
    return resource("topology.volcano.sh/v1alpha1", "HyperNode", name, spec={
        "tier": tier, "tierName": tier_name,
        "members": [{"type": kind, "selector": selector} for selector in selectors]})


def exactly(*names):
    return [{"exactMatch": {"name": name}} for name in names]


class Tiered(Feature):
    def racks_of(self, pods):
        return "".join(sorted(name[0] for name in self.await_bound(*pods)))


class Labels(Tiered):
    def serve(self):
        return self.berth("--tiers", f"{RACK},{BLOCK}")

    def test_a_gang_waits_for_one_domain_of_the_tier_that_it_requires(self):
        pods = near("train", 2, require=RACK)
        self.add(*racked("a1 a2 b1 b2"), node("loose-1"), node("loose-2"),
                 foreign("x", "a1"), foreign("y", "b1"), *pods)
        self.serve()
        self.await_verdicts(pods, "Unschedulable", "rack")
        self.finish("y")
        self.assertEqual(self.racks_of(pods), "bb")

    def test_a_wider_tier_may_be_required(self):
        pods = near("train", 3, require=BLOCK)
        self.add(*racked("a1 a2 c1 c2 d1"), *pods)
        self.serve()
        self.assertEqual(self.racks_of(pods), "ccd")

    def test_a_preference_takes_the_fewest_domains_and_does_not_wait_for_one(self):
        fitting, wide = near("fitting", 3, prefer=RACK), near("wide", 3, prefer=RACK)
        self.add(*racked("a1 b1 b2 c1 c2 c3 d1"), *fitting)
        self.serve()
        self.assertEqual(self.racks_of(fitting), "ccc")
        self.add(*wide)
        self.assertEqual(self.racks_of(wide), "abb")

    def test_kueues_annotations_ask_the_same(self):
        pods = gang("train", 2, annotations={"kueue.x-k8s.io/podset-required-topology": RACK},
                    gpus=8)
        self.add(*racked("a1 b1 c1"), *pods)
        self.serve()
        self.await_verdicts(pods, "Unschedulable")
        self.add(*racked("b2"))
        self.assertEqual(self.racks_of(pods), "bb")

    def test_an_unknown_tier_is_refused_if_required_and_dropped_if_preferred(self):
        strict, easy = near("strict", 2, require="row"), near("easy", 2, prefer="row")
        self.add(*racked("a1 a2 b1 b2"), *strict, *easy)
        self.serve()
        self.await_bound(*easy)
        self.await_verdicts(strict, "Refused", "row")

    def test_a_replacement_keeps_to_its_gangs_domain_even_under_a_new_leader(self):
        pods = near("train", 2, count=3, require=RACK)
        self.add(*racked("a1 b1 b2"), *pods[:2])
        berth = self.serve()
        home = self.await_bound(*pods[:2])[1]
        self.remove(pods[1])
        self.add(foreign("theirs", home), pods[2])
        self.await_verdict(pods[2], "Unschedulable")
        berth.stop()
        self.serve()
        self.assert_unbound(pods[2])
        self.finish("theirs")
        self.assertEqual(self.await_bound(pods[2]), [home])

    def test_elastic_members_keep_to_the_domain_too(self):
        pods = near("train", 2, count=3, require=RACK)
        self.add(*racked("a1 b1 b2"), *pods)
        self.serve()
        self.await_split(pods, 2, "Unschedulable")
        self.add(*racked("b3"))
        self.assertEqual(self.racks_of(pods), "bbb")

    def test_a_node_that_is_given_its_rack_joins_the_domain(self):
        pods, late = near("train", 2, require=RACK), node("a2")
        self.add(*racked("a1"), late, *pods)
        self.serve()
        self.await_verdicts(pods, "Unschedulable")
        self.change(late, metadata={"labels": {RACK: "a", BLOCK: "ab"}})
        self.assertEqual(self.racks_of(pods), "aa")


class Cliques(Tiered):
    def test_they_are_a_tier_without_any_flag(self):
        pods = near("train", 2, require=CLIQUE)
        self.add(*racked("a1 b1 c1 c2", CLIQUE), *pods)
        self.berth()
        self.assertEqual(self.racks_of(pods), "cc")

    def test_small_pods_fill_a_used_rack_and_keep_the_others_whole(self):
        pods = [pod(f"p{i}") for i in range(16)]
        self.add(*racked("a1 b1 c1 a2 b2 c2 a3 b3 c3", CLIQUE), foreign("theirs", "b2"), *pods)
        self.berth()
        self.assertEqual(self.racks_of(pods), "b" * 16)


class HyperNodes(Tiered):
    needs_crds = True

    def setUp(self):
        super().setUp()
        self.add(*racked("a1 a2 b1 c1 c2"),
                 hyper_node("leaf-a", 1, "leaf", "Node", *exactly("a1", "a2", "gone")),
                 hyper_node("leaf-b", 1, "leaf", "Node", {"regexMatch": {"pattern": "^b[0-9]$"}}),
                 hyper_node("leaf-c", 1, "leaf", "Node",
                            {"labelMatch": {"matchLabels": {RACK: "c"}}}),
                 hyper_node("spine", 2, "spine", "HyperNode", *exactly("leaf-b", "leaf-c")))

    def submit(self, name, size, **topology):
        pods = members(name, size, gpus=8)
        self.add(pod_group(name, size, networkTopology=topology), *pods)
        return pods

    def test_a_hard_limit_holds_by_number_and_by_name(self):
        by_number = self.submit("by-number", 3, mode="hard", highestTierAllowed=1)
        self.berth()
        self.await_verdicts(by_number, "Unschedulable", "leaf")
        self.assertEqual(self.racks_of(self.submit("by-name", 3, highestTierName="spine")), "bcc")

    def test_a_soft_limit_is_kept_if_it_can_be(self):
        fitting = self.submit("fitting", 2, mode="soft", highestTierAllowed=1)
        self.berth()
        self.assertIn(self.racks_of(fitting), ["aa", "cc"])
        self.await_bound(*self.submit("wide", 3, mode="soft", highestTierAllowed=1))

    def test_a_domain_that_grows_lets_a_gang_in(self):
        pods = self.submit("train", 5, highestTierAllowed=2)
        self.berth()
        self.await_verdicts(pods, "Unschedulable")
        wider = hyper_node("spine", 2, "spine", "HyperNode", *exactly("leaf-a", "leaf-b", "leaf-c"))
        self.change(wider, spec=wider["spec"])
        self.await_bound(*pods)


if __name__ == "__main__":
    main()
