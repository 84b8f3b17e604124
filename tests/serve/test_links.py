"""The choice of GPUs by their links, from each source of them, under HAMi and DRA."""

import subprocess

from features import HOST
from rig import PROGRAM, DeviceCase, main, node, pod
from rig.devices import ask, gpu, gpu_uuid, resource_slice, template, uses
from rig.hami import hami_node, start_plugin, uuid_of
from rig.hami_rules import marks_of

LINKS, RING = "berth/links", "berth/gpu-ring"
NEIGHBOURS = [{0, 1}, {2, 3}, {4, 5}, {6, 7}]
# No order of first fit gives these.
APART = [{0, 5}, {1, 7}, {2, 4}, {3, 6}]
# The driver names a GPU by its minor number, which need not follow the bus as an index does.
MINORS = [2, 7, 0, 5, 1, 6, 3, 4]


def annotation(*flags):
    return subprocess.run([PROGRAM, "place", "--print-annotation", *flags], check=True,
                          capture_output=True, text=True).stdout.strip()


def shuffled_node(name, product="NVIDIA A40", **like_node):
    """A node of the DRA driver's, and its slice."""
    gpus = [gpu(name, minor, product, attributes={
        "resource.kubernetes.io/pciBusID": f"0000:{9 + 3 * MINORS.index(minor):02x}:00.0"})
        for minor in range(8)]
    return node(name, gpus=0, **like_node), resource_slice(name, gpus)


class Links(DeviceCase):
    def setUp(self):
        super().setUp()
        self.plugin = start_plugin(self)
        self.berth()

    def under_hami(self, name, where, count):
        """Runs a pod, and returns the index of each of its GPUs by UUID."""
        [slot] = self.plugin.await_served(self.add(pod(name, count, nodeSelector={HOST: where})))
        return {one.uuid: int(one.uuid.split("-")[-1]) for one in slot}

    def under_dra(self, name, where, count):
        wanted = template(name, ask(count=count))
        self.await_bound(self.add(wanted, pod(name, **uses(wanted), nodeSelector={HOST: where})))
        minors = [int(device.split("-")[-1]) for device in self.devices_of(name)]
        return {gpu_uuid(where, minor): MINORS.index(minor) for minor in minors}

    def ring_of(self, name, gpus):
        """The indexes in its annotation, which must name just these GPUs."""
        uuids = marks_of(self.read(name))[RING].split(",")
        self.assertCountEqual(uuids, gpus)
        return [gpus[uuid] for uuid in uuids]

    def assert_pairs_are_kept(self, run, where, pairs):
        """Pods of two GPUs get pairs, and those of one use up a pair between them."""
        singles = set()
        for place, count in enumerate([1, 2, 1, 2, 2]):
            name = f"{where}-{place}"
            gpus = run(name, where, count)
            if count == 1:
                singles |= set(gpus.values())
                self.assertNotIn(RING, marks_of(self.read(name)))
            else:
                self.assertIn(set(self.ring_of(name, gpus)), pairs, name)
        self.assertIn(singles, pairs, where)

    def test_bridged_pairs_are_kept_under_hami(self):
        ids = ",".join(uuid_of("stated", index) for pair in APART for index in pair)
        stated = annotation("--topology", "bridged-pairs").replace(";;", f";{ids};")
        # The annotation counts for more than the scores.
        self.add(hami_node("stated", annotations={LINKS: stated},
                           score=lambda a, b: 420 if {a, b} in NEIGHBOURS else 20),
                 hami_node("scored", score=lambda a, b: 420 if {a, b} in APART else 20),
                 hami_node("named", old=True, labels={LINKS: "bridged-pairs"}))
        for where, pairs in (("stated", APART), ("scored", APART), ("named", NEIGHBOURS)):
            self.assert_pairs_are_kept(self.under_hami, where, pairs)

    def test_bridged_pairs_are_kept_under_dra(self):
        stated = annotation("--topology", "bridged-pairs")
        self.add(*shuffled_node("stated", annotations={LINKS: stated}),
                 *shuffled_node("named", labels={LINKS: "bridged-pairs"}))
        for where in ("stated", "named"):
            self.assert_pairs_are_kept(self.under_dra, where, NEIGHBOURS)

    def test_the_ring_of_a_known_machine_runs_over_nvlink_alone(self):
        self.add(*shuffled_node("dgx", "Tesla V100-SXM2-32GB",
                                labels={"nvidia.com/gpu.machine": "DGX-1"}))
        ring = self.ring_of("p", self.under_dra("p", "dgx", 8))
        for a, b in zip(ring, ring[1:] + ring[:1]):
            self.assertTrue(a // 4 == b // 4 or abs(a - b) == 4, ring)

    def test_no_ring_is_claimed_where_berth_does_not_choose_or_does_not_know(self):
        self.add(node("plugin", annotations={LINKS: annotation("--topology", "bridged-pairs")}),
                 hami_node("unknown"), hami_node("garbled", annotations={LINKS: "v1;;{"}))
        self.await_bound(self.add(pod("plugin", 2, nodeSelector={HOST: "plugin"})))
        for where in ("unknown", "garbled"):
            self.under_hami(where, where, 2)
        for name in ("plugin", "unknown", "garbled"):
            self.assertNotIn(RING, marks_of(self.read(name)))

        self.change_links("unknown")
        self.assertIn(set(self.ring_of("later", self.under_hami("later", "unknown", 2))),
                      NEIGHBOURS)

    def change_links(self, where):
        """Returns once berth has seen it, as a later change to the node shows."""
        self.api.patch(f"/api/v1/nodes/{where}",
                       {"metadata": {"annotations": {LINKS: "bridged-pairs"}}})
        self.await_bound(self.add(node("later", gpus=0),
                                  pod("sentinel", 0, nodeSelector={HOST: "later"})))


if __name__ == "__main__":
    main()
