"""The program's flags, signals and pages."""

import json
import signal
import subprocess

from chart import Release, tool
from rig import PROGRAM, Case, eventually, main, node, pod


class Command(Case):
    def refusal(self, *flags):
        done = subprocess.run([PROGRAM, "serve", "--kubeconfig", self.plane.kubeconfig, *flags],
                              capture_output=True, text=True, timeout=60)
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
        return done.stderr

    def test_bad_flags_are_named(self):
        for flags in (["--pool", ""], ["--pool", "a in b"], ["--scheduler-name", ""],
                      ["--scheduler-name", ","], ["--tiers", ""], ["--listen", "9464"],
                      ["--log-level", "loud"], ["--leader-elect=maybe"], ["--json"]):
            self.assertIn(flags[0].split("=")[0], self.refusal(*flags))

    def test_a_port_in_use_is_refused(self):
        address = self.berth("--leader-elect=false").await_message("listening")["address"]
        self.assertIn("already in use", self.refusal("--listen", address))
        self.assertEqual(
            self.api.items(f"/apis/coordination.k8s.io/v1/namespaces/{self.space}/leases"), [])

    def test_berth_itself_loads_no_http_library(self):
        self.assertNotRegex(subprocess.check_output(["ldd", PROGRAM], text=True),
                            "curl|httplib|prometheus|spdlog")

    def test_a_second_signal_ends_a_stop_that_hangs(self):
        proxy = self.new_proxy()
        berth = self.berth(kubeconfig=proxy.kubeconfig)
        held = proxy.hold("/binding")
        self.add(node("n1"), pod("a"))
        eventually(lambda: held.hits, "the bind")
        berth.send(signal.SIGINT)
        berth.send(signal.SIGTERM)
        self.assertIn(berth.wait(), (128 + signal.SIGINT, 128 + signal.SIGTERM))

    def test_it_is_healthy_but_not_ready_without_its_rights(self):
        release = Release(self)
        berth = self.berth(*release.flags, "--preempt", kubeconfig=release.kubeconfig,
                           until="listening")
        eventually(lambda: "forbidden" in berth.http("/readyz")[1], "the reason")
        self.assertRegex(berth.http("/readyz")[1], "poddisruptionbudgets")
        self.assertEqual([berth.http(page)[0] for page in ("/healthz", "/readyz")], [200, 503])
        self.assertIn("forbidden", "".join(berth.lines))

    def test_promtool_finds_nothing_in_the_metrics(self):
        self.add(node("n1"))
        live, dry = self.berth(), self.berth("--dry-run", "--json")
        self.add(pod("fits"), pod("waits", gpus=9))
        for berth, last in ((live, "berth_waiting_pods{"), (dry, "berth_dry_run_placed_pods{")):
            eventually(lambda: last in berth.http("/metrics")[1], last)
            done = subprocess.run([tool("bin/promtool"), "check", "metrics"], text=True,
                                  input=berth.http("/metrics")[1], capture_output=True)
            self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual(list(json.loads(dry.stop(signal.SIGINT))),
                         ["duration", "followed", "actual", "berth"])
        for berth in (live, dry):
            self.assertEqual(len(berth.log), len(berth.lines))


if __name__ == "__main__":
    main()
