"""berth inspect on a real API server, and its page in berth serve."""

import http.client
import json
import subprocess
from collections import Counter

import yaml

from chart import tool
from inspecting import inspect, refusal, scattered, summary
from rig import Case, eventually, main, node, pod
from rig.objects import resource

RBAC = "rbac.authorization.k8s.io"


class Inspect(Case):
    def found(self, kubeconfig=None):
        return json.loads(inspect("--kubeconfig", kubeconfig or self.plane.kubeconfig, "--json"))

    def allow_listing(self, *plurals):
        name = "list-" + "-".join(plurals)
        self.add(resource(f"{RBAC}/v1", "ClusterRole", name,
                          rules=[{"apiGroups": [""], "resources": plurals, "verbs": ["list"]}]),
                 resource(f"{RBAC}/v1", "ClusterRoleBinding", name,
                          roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
                          subjects=[{"apiGroup": RBAC, "kind": "User", "name": "limited"}]))

    def test_a_user_who_may_only_list_sees_what_kubectl_dumps(self):
        self.add(*scattered())
        limited = self.plane.folder / "limited.kubeconfig"
        self.assertRegex(refusal("--kubeconfig", limited, status=1), "forbidden.*right to list")
        self.allow_listing("nodes", "pods")
        kubectl = [tool("bin/kubectl"), "--kubeconfig", limited, "--cache-dir", self.folder, "get",
                   "nodes,pods", "-A", "-o"]
        eventually(lambda: subprocess.run([*kubectl, "name"], capture_output=True).returncode == 0,
                   "the role to count")

        found = self.found(limited)
        self.assertRegex(found["notes"].pop(), "^You may not list resourceslices, ")
        self.assertEqual((summary(found), len(found["plans"])), ((24, 4, 0), 1))
        self.assertEqual(self.found(), found)
        for form in ("json", "yaml"):
            dump = subprocess.check_output([*kubectl, form], text=True)
            self.assertEqual(json.loads(inspect("--cluster", "-", "--json", input=dump)), found)

    def test_it_reads_every_page_and_gives_up_at_once_on_a_server_that_has_gone(self):
        self.add_many([node(f"n{number}", gpus=1) for number in range(501)])
        proxy = self.new_proxy()
        self.assertEqual(summary(self.found(proxy.kubeconfig)), (501, 501, 501))
        proxy.close()
        self.assertRegex(refusal("--kubeconfig", proxy.kubeconfig, status=1),
                         "cannot read the cluster: .*127.0.0.1.*kubectl get nodes")

    def test_the_configuration_that_it_prints_makes_kube_scheduler_pack(self):
        def fill(prefix, count):
            names = [f"{prefix}{number}" for number in range(count)]
            self.add(*(pod(name, cpu=4, scheduler="default-scheduler") for name in names))
            self.await_bound(*names)
            return names

        self.add(*(node(f"n{number}") for number in range(4)))
        with self.plane.kube_scheduler():
            spread = fill("spread", 8)
        found = self.found()
        self.assertEqual((found["nodes_fully_free"], found["nodes_fully_free_if_packed"]), (0, 3))
        self.remove(*spread)

        file = self.folder / "scheduler.yaml"
        file.write_text(yaml.dump({**yaml.safe_load(found["spreading"][0]["configuration"]),
                                   "clientConnection": {"kubeconfig": str(self.plane.kubeconfig)},
                                   "leaderElection": {"leaderElect": False}}))
        with subprocess.Popen([tool("bin/kube-scheduler"), "--config", file, "--secure-port", "0"],
                              stderr=subprocess.DEVNULL) as scheduler:
            try:
                packed = fill("packed", 12)
            finally:
                scheduler.kill()
        self.assertEqual(sorted(Counter(map(self.node_of, packed)).values()), [4, 8])
        self.assertEqual(self.found()["spreading"], [])

    def test_a_leader_and_a_standby_show_the_same_live(self):
        self.add(*scattered())
        replicas = self.berth(), self.berth(until="standing by")
        expected = self.found()
        for berth in replicas:
            self.assertEqual(json.loads(berth.http("/inspect.json")[1]), expected)
            self.assertIn("<h1>4 of 24 GPUs are free", berth.http("/")[1])
        self.remove("n1-4")
        for berth in replicas:
            eventually(lambda: json.loads(berth.http("/inspect.json")[1])["gpus_free"] == 8,
                       "the page to follow")

    def test_only_this_machine_sees_the_page_unless_it_is_opened(self):
        def statuses(berth):
            def status(source, host, path="/"):
                connection = http.client.HTTPConnection(
                    berth.await_message("listening")["address"], source_address=(source, 0))
                self.addCleanup(connection.close)
                connection.request("GET", path, headers={"Host": host})
                return connection.getresponse().status

            return [status("127.0.0.1", "localhost:1"), status("127.0.0.1", "example.test"),
                    status("127.0.0.6", "localhost"), status("127.0.0.6", "pod", "/healthz")]

        self.assertEqual(statuses(self.berth("--dry-run")), [200, 403, 403, 200])
        self.assertEqual(statuses(self.berth("--dry-run", "--page", "all")), [200] * 4)


if __name__ == "__main__":
    main()
