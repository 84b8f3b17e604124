"""What the tests of faults share."""

from .case import Case
from .objects import node, pod
from .waiting import eventually

ALONE = "--leader-elect=false"
# How long berth is watched for a wrong step that it would take at once.
A_WHILE = 0.5


def nodes(count):
    return [node(f"n{number}") for number in range(1, count + 1)]


def foreign(name, on, gpus=8):
    return pod(name, gpus, on=on, scheduler="other")


class FaultCase(Case):
    """With a kubelet and a `proxy`."""

    def setUp(self):
        super().setUp()
        self.proxy = self.new_proxy()
        self.start_kubelet()

    def proxied(self, *flags, **options):
        return self.berth(*flags, kubeconfig=self.proxy.kubeconfig, **options)

    def placed(self):
        """The node of each pod that has one."""
        return {name: found["spec"]["nodeName"] for name, found in self.pods().items()
                if "nodeName" in found["spec"]}

    def await_hit(self, rule, count=1):
        eventually(lambda: len(rule.hits) >= count, "berth to send a request")
        return rule.hits[count - 1]

    def await_undoing(self, berth, *names):
        eventually(lambda: not any(map(self.read, names)), f"{names} to be evicted")
        eventually(lambda: berth.metric("berth_undone_starts_total") >= 1, "the undoing to count")
