"""The base of the tests that need claims or controllers."""

from .case import Case, name_of
from .device_checker import DeviceChecker
from .devices import CLASSES, DRA, FINALIZER, NVIDIA, claims_in, only_node, results_in
from .history import uid_of
from .waiting import eventually


class DeviceCase(Case):
    """The real controllers run, the CLASSES exist, and `devices` fails a test for a device that is
    booked twice, a bind without its claims, or an allocation that is left behind."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.enterClassContext(cls.plane.controllers())

    def setUp(self):
        super().setUp()
        self.add(*CLASSES)
        self.devices = DeviceChecker(self.api, self.checker)
        self.addCleanup(self.devices.close)
        self.addCleanup(lambda: self.assertEqual(self.devices.faults(), []))

    def tearDown(self):
        super().tearDown()
        self.await_no_leak()

    def _empty(self, space):
        for group, kind in (("/apis/apps/v1", "replicasets"), ("/apis/batch/v1", "jobs"),
                            (DRA, "resourceclaimtemplates")):
            self.api.remove(f"{group}/namespaces/{space}/{kind}")
        super()._empty(space)
        self.api.remove(f"{DRA}/namespaces/{space}/resourceclaims")

    def allocate(self, claim, on, *devices, driver=NVIDIA, request="gpu", **fields):
        """As another scheduler would, though for no pod. `fields` add to each result."""
        self.devices.excused.add(name_of(claim))
        self.api.patch(self.path_of(claim), {"metadata": {"finalizers": [FINALIZER]}})
        results = [{"request": request, "driver": driver, "pool": on, "device": device, **fields}
                   for device in devices]
        self.api.patch(self.path_of(claim) + "/status", {"status": {"allocation": {
            "devices": {"results": results}, "nodeSelector": only_node(on)}}})

    def reserve(self, claim, *pods):
        users = [{"resource": "pods", "name": name_of(pod), "uid": uid_of(self.read(pod))}
                 for pod in pods]
        self.api.patch(self.path_of(claim) + "/status", {"status": {"reservedFor": users}})

    def claims_of(self, pod):
        """As they are stored, once the controller has made them."""
        eventually(lambda: all(claims_in(self.read(pod))), f"the claims of {name_of(pod)}")
        stored = self.read(pod)
        path = f"{DRA}/namespaces/{stored['metadata']['namespace']}/resourceclaims"
        return [self.api.get(f"{path}/{name}") for name in claims_in(stored)]

    def results_of(self, pod):
        return [result for claim in self.claims_of(pod) for result in results_in(claim)]

    def devices_of(self, pod):
        """Their names, sorted."""
        return sorted(result["device"] for result in self.results_of(pod))

    def await_no_leak(self):
        eventually(lambda: not self.devices.leaks(),
                   lambda: f"an end to this: {self.devices.leaks()}")
