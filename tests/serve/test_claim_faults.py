"""Starts with claims that are cut short. The checker adds that no device is booked twice, no bound
pod loses its claim, and no allocation is left behind."""

import itertools
import re

from rig import DeviceCase, eventually, gang, main, pod, throughout
from rig.devices import ask, claim, dra_node, results_in, uses
from rig.fault_case import A_WHILE, ALONE, FaultCase
from rig.faults import (LEASE, WRITES, allocations, answer, binds, drop, expire, finalizers,
                        lose_answer, watches)

STEPS = {"finalizer": finalizers, "status": allocations, "bind": binds}
CLAIMS = watches("resourceclaims")


def claimant(name, count=8, **like_pod):
    """A claim, and a pod of the same name that uses it."""
    made = claim(name, ask(count=count))
    return made, pod(name, **uses(made), **like_pod)


def claiming_gang(name, size):
    marks = gang(name, size)[0]["metadata"]["annotations"]
    return [each for rank in range(size) for each in claimant(f"{name}-{rank}", annotations=marks)]


class ClaimFaults(DeviceCase, FaultCase):
    def add_nodes(self, count):
        self.add_many(each for number in range(1, count + 1) for each in dra_node(f"n{number}"))

    def allocated(self):
        """The node of each claim that has one."""
        self.devices.claims.catch_up()
        return {each["metadata"]["name"]: results_in(each)[0]["pool"]
                for each in self.devices.claims.things() if results_in(each)}


class Writes(ClaimFaults):
    def test_any_step_may_fail_once_in_any_way_and_every_gpu_is_still_handed_out(self):
        def overtake(request):
            self.api.patch(re.sub(r"(/status|/binding)?(\?.*)?$", "", request.path),
                           {"metadata": {"labels": {"changed": "yes"}}})
            return request.forward()

        faults = [answer(403), overtake, answer(429), answer(500), drop, lose_answer]
        rules = {f"{step}-{number}": self.proxy.on(pattern(f"{step}-{number}"), fault, times=1)
                 for (step, pattern), (number, fault)
                 in itertools.product(STEPS.items(), enumerate(faults))}
        self.add(*dra_node("n1", len(rules)))
        self.add_many(each for name in rules for each in claimant(name, 1))
        self.proxied(ALONE, "--bind-timeout", "1s")
        self.await_bound(*rules)
        self.assertEqual([name for name, rule in rules.items() if not rule.hits], [])

    def test_pods_of_which_one_step_is_always_refused_hold_nobody_up(self):
        self.add_nodes(len(STEPS))
        refusals = [self.proxy.on(pattern(step), answer(403)) for step, pattern in STEPS.items()]
        self.add(*(each for step in STEPS for each in claimant(step)))
        self.proxied(ALONE)
        for step in STEPS:
            self.await_verdict(step, "BindFailed", saying="made to fail")
        others = [self.add(*claimant(f"other-{step}")) for step in STEPS]
        self.await_bound(*others)
        for refusal in refusals:
            refusal.lift()
        self.remove(*others)
        self.await_bound(*STEPS)

    def test_an_allocation_that_lands_late_meets_no_rival(self):
        self.add(*dra_node("n1"), *claimant("late"))
        doubt = self.proxy.on(allocations("late"), answer(504))
        self.proxied(ALONE, "--bind-timeout", "10m")
        write = self.await_hit(doubt)
        self.add(*claimant("rival"))
        eventually(lambda: self.node_of("rival") or self.verdict_of("rival"), "word of the rival")
        throughout(A_WHILE, lambda: not self.node_of("late"), "its waiting")
        write.forward()
        self.assertEqual(self.devices.faults(), [])
        doubt.lift()
        self.remove("late")
        self.await_bound("rival")

    def test_a_bind_in_doubt_keeps_its_allocation(self):
        self.add(*dra_node("n1"), *claimant("late"))
        doubt = self.proxy.on(binds("late"), answer(504))
        self.proxied(ALONE, "--bind-timeout", "10m")
        bind = self.await_hit(doubt)
        self.await_verdict(self.add(*claimant("rival")))
        throughout(A_WHILE, lambda: self.allocated() == {"late": "n1"}, "its allocation")
        self.assertEqual(bind.forward().status, 201)
        self.remove("late")
        self.await_bound("rival")

    def test_no_member_is_bound_until_every_claim_of_the_gang_is_written(self):
        self.add_nodes(3)
        self.add(*claiming_gang("g", 3))
        held = self.proxy.hold(allocations("g-1"))
        self.proxied(ALONE)
        self.await_hit(held)
        throughout(A_WHILE, lambda: not self.proxy.sent(binds()), "its silence")
        held.lift()
        self.await_bound(*gang("g", 3))

    def test_a_gang_gives_its_devices_back_if_one_claim_cannot_be_written(self):
        self.add_nodes(3)
        self.add(*claiming_gang("g", 3))
        self.proxy.on(allocations("g-2"), answer(403))
        # The first undoing of each other fails too.
        self.proxy.on(allocations("g-0"), answer(500), after=1, times=1)
        self.proxy.on(allocations("g-1"), lose_answer, after=1, times=1)
        self.proxied(ALONE, "--gang-timeout", "1s", "--bind-timeout", "1s")
        self.await_verdict("g-2", "BindFailed")
        self.add(*claiming_gang("next", 3))
        self.await_bound(*gang("next", 3))
        self.assertEqual(self.proxy.sent(binds(r"g-\d")), [])

    def test_a_gang_gives_its_devices_back_if_one_bind_is_always_refused(self):
        self.add_nodes(3)
        self.add(*claiming_gang("g", 3))
        self.proxy.on(binds("g-2"), answer(403))
        self.await_undoing(self.proxied(ALONE, "--gang-timeout", "1s"), "g-0", "g-1")
        eventually(lambda: not self.allocated(), "every device to be free")
        self.add(*claiming_gang("next", 3))
        self.await_bound(*gang("next", 3))

    def test_a_failed_bind_leaves_a_shared_claim_to_its_other_pod(self):
        ours, first = claimant("first")
        self.add(*dra_node("n1"), ours, first)
        self.proxy.on(binds("second"), answer(403))
        self.proxied(ALONE)
        self.await_bound("first")
        self.await_verdict(self.add(pod("second", **uses(ours))), "BindFailed")
        self.await_no_leak()
        self.assertEqual(self.allocated(), {"first": "n1"})


class Changes(ClaimFaults):
    def test_pods_that_are_deleted_at_any_step_leave_nothing_behind(self):
        self.add_nodes(len(STEPS))
        held = [self.proxy.hold(pattern(step), times=1) for step, pattern in STEPS.items()]
        self.add(*(each for step in STEPS for each in claimant(step)))
        self.proxied(ALONE)
        for rule in held:
            self.await_hit(rule)
        self.remove(*STEPS)
        others = [self.add(*claimant(f"other-{step}")) for step in STEPS]
        self.await_verdict(self.add(pod("marker", 99)))
        for rule in held:
            rule.lift()
        self.await_bound(*others)
        eventually(lambda: all(rule.hits[0].status for rule in held), "the held writes to land")

    def test_a_claim_that_another_allocates_first_takes_its_pod_there(self):
        self.add_nodes(2)
        mine, user = claimant("mine", 1)
        self.add(mine, user)
        held = self.proxy.hold(allocations(), times=1)
        self.proxied(ALONE)
        other = "n1" if b'"n2"' in self.await_hit(held).body else "n2"
        self.allocate(mine, other, "gpu-5")
        held.lift()
        self.assertEqual(self.await_bound("mine"), [other])
        self.assertEqual(self.devices_of("mine"), ["gpu-5"])
        self.await_bound(self.add(*claimant("whole")))

    def test_berth_remembers_allocations_that_its_watch_has_yet_to_show(self):
        claims, pods = zip(*(claimant(f"p{number}", 4) for number in range(3)))
        self.add(*dra_node("n1"), *claims)
        self.proxied(ALONE)
        self.proxy.stall(CLAIMS)
        self.await_bound(self.add(pods[0]))
        # The engine is made anew for this node.
        self.await_bound(self.add(*dra_node("n2", 0, cpu=99), pod("marker", 0, cpu=99)))
        self.await_bound(self.add(pods[1]))
        self.await_verdict(self.add(pods[2]), "Unschedulable")
        self.remove(pods[0])
        self.proxy.flow()
        self.await_bound(pods[2])

    def test_allocations_made_and_cleared_in_a_gap_are_found(self):
        old, new = claim("old", ask(count=2)), claim("new")
        self.add(*dra_node("n1", 2), old, new, *claimant("p", 1))
        self.allocate(old, "n1", "gpu-0", "gpu-1")
        self.proxied(ALONE)
        self.await_verdict("p", "Unschedulable")
        self.proxy.stall(CLAIMS)
        self.remove(old)
        self.allocate(new, "n1", "gpu-0")
        self.proxy.on(CLAIMS, expire, times=1)
        eventually(lambda: self.proxy.cut(CLAIMS), "a watch to cut")
        self.proxy.flow()
        self.await_bound("p")
        self.assertEqual(self.devices_of("p"), ["gpu-1"])


class Crashes(ClaimFaults):
    def crash_before(self, *patterns):
        held = [self.proxy.hold(pattern) for pattern in patterns]
        berth = self.proxied(ALONE)
        for rule in held:
            self.await_hit(rule)
        berth.kill()
        for rule in held:
            rule.discard()

    def test_the_next_process_finishes_starts_that_were_cut_at_any_step(self):
        self.add_nodes(len(STEPS))
        self.add(*(each for step in STEPS for each in claimant(step)))
        self.crash_before(*(pattern(step) for step, pattern in STEPS.items()))
        self.assertEqual(list(self.allocated()), ["bind"])
        self.berth(ALONE)
        self.await_bound(*STEPS)

    def test_an_allocation_is_undone_if_its_pod_no_longer_fits_there(self):
        self.add(*dra_node("n1"), *claimant("p", cpu=8))
        self.crash_before(binds())
        self.add(pod("taker", 0, cpu=60, on="n1", scheduler="other"))
        self.berth(ALONE)
        self.await_bound(self.add(*claimant("frugal")))
        self.add(*dra_node("n2"))
        self.assertEqual(self.await_bound("p"), ["n2"])

    def crash_with_one_claim_of_a_gang_unwritten(self):
        self.add_nodes(3)
        self.add(*claiming_gang("g", 3))
        held = self.proxy.hold(allocations(), after=2)
        berth = self.proxied(ALONE)
        eventually(lambda: held.hits and len(self.allocated()) == 2, "two allocations")
        berth.kill()
        held.discard()

    def test_the_next_process_finishes_a_gang_that_is_half_allocated(self):
        self.crash_with_one_claim_of_a_gang_unwritten()
        self.berth(ALONE)
        self.await_bound(*gang("g", 3))

    def test_a_half_allocated_gang_that_no_longer_fits_holds_nothing(self):
        self.crash_with_one_claim_of_a_gang_unwritten()
        [free] = {"n1", "n2", "n3"} - set(self.allocated().values())
        self.allocate(self.add(claim("taker")), free, "gpu-0")
        self.berth(ALONE)
        eventually(lambda: list(self.allocated()) == ["taker"], "the gang's devices to be free")
        self.add(*claiming_gang("next", 2))
        self.await_bound(*gang("next", 2))

    def test_the_next_process_finishes_a_gang_that_is_half_bound(self):
        self.add_nodes(3)
        self.add(*claiming_gang("g", 3))
        self.crash_before(binds("g-2"))
        self.add(*claimant("a-rival"))
        self.berth(ALONE)
        self.await_bound(*gang("g", 3))

    def test_a_leader_that_loses_its_lease_between_two_steps_takes_no_third(self):
        self.add(*dra_node("n1"), *dra_node("n2"), *claimant("finalizer"), *claimant("status"))
        held = [self.proxy.hold(STEPS[step](step), times=1) for step in ("finalizer", "status")]
        old = self.proxied("--lease-duration", "2s")
        for rule in held:
            self.await_hit(rule)
        self.proxy.on(LEASE, answer(503))
        eventually(lambda: not old.claims_to_lead(), "it to stand by")
        writes = self.proxy.sent(f"{WRITES}(?!.*{LEASE})")
        for rule in held:
            rule.lift()
        eventually(lambda: "status" in self.allocated(), "the held write to land")
        self.berth("--lease-duration", "6s")
        self.await_bound("finalizer", "status")
        self.assertEqual(self.proxy.sent(f"{WRITES}(?!.*{LEASE})"), writes)


if __name__ == "__main__":
    main()
