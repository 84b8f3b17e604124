"""Two replicas under every fault at random, with a changing mix of pods, gangs and nodes, on
the device plugin, DRA and HAMi at once.

$BERTH_SEED picks the faults and the work, and $BERTH_LENGTH is the number of storms. Threads race,
so a seed does not repeat a run exactly.
"""

import random
import re
import sys
import time
from typing import NamedTuple

from rig import Berth, DeviceCase, eventually, main, pod
from rig.case import name_of, verdict_in
from rig.device_pools import Stock
from rig.faults import watches
from rig.hami import start_plugin
from rig.proxy import Proxy
from rig.seed import LENGTH, SEED
from rig.weather import Weather
from rig.workload import NODES, Workload, can_start, jobs_of, waiting_in

# Between two blows.
STEPS = 100
STEP_SECONDS = 0.005


def is_behind(verdict):
    """Others go first, or the only room is reserved for them."""
    return verdict.reason == "WaitingItsTurn" or (
        verdict.reason == "Unschedulable" and re.search(r"\d nodes? reserved", verdict.message))


class Replica(NamedTuple):
    berth: Berth
    proxy: Proxy


class Soak(DeviceCase):
    def test_nothing_is_oversold_half_bound_forgotten_or_leaked(self):
        self.random = random.Random(f"{SEED} blows")
        self.weather = Weather(random.Random(f"{SEED} weather"))
        self.work = Workload(self, random.Random(f"{SEED} work"))
        self.start_kubelet()
        self.plugin = start_plugin(self)
        self.replicas = [self.new_replica() for _ in range(2)]
        for _ in range(LENGTH):
            with self.checker.racing():
                self.storm()
                self.await_calm()
            self.drain()
            self.fill()
            self.assertEqual(
                self.checker.overcommits() + self.devices.faults() + self.plugin.breaches(), [],
                f"seed {SEED}")
        binds = len(self.checker.binds())
        print(f"seed {SEED}: {binds} binds, {dict(self.weather.tally)}", file=sys.stderr)

    def new_replica(self):
        proxy = self.new_proxy()
        self.weather.govern(proxy)
        flags = ["--lease-duration", "2s", "--gang-timeout", "1s", "--bind-timeout", "1s",
                 *self.random.choice([[], ["--preempt", "--min-run-time", "0s"]])]
        return Replica(self.berth(*flags, kubeconfig=proxy.kubeconfig, until="listening"), proxy)

    def leader(self, but=None):
        return eventually(lambda: [replica for replica in self.replicas if replica is not but
                                   and replica.berth.claims_to_lead()], "a leader")[0]

    def storm(self):
        blows = [self.kill, self.pause, self.hand_over, self.restart_server]
        self.random.shuffle(blows)
        self.leader()
        self.weather.is_foul = True
        for blow in blows:
            self.churn()
            leader = self.leader()
            self.work.submit_gang()
            time.sleep(self.random.uniform(0, STEP_SECONDS))
            blow(leader)
            self.leader()
        self.churn()
        self.weather.is_foul = False

    def churn(self):
        for _ in range(STEPS):
            self.work.step()
            draw, proxy = self.random.random(), self.random.choice(self.replicas).proxy
            which = watches(self.random.choice(["pods", "pods", "nodes", "resourceclaims"]))
            if draw < 0.04:
                proxy.stall(which)
            elif draw < 0.07:
                proxy.cut(which)
            elif draw < 0.3:
                proxy.flow()
            time.sleep(STEP_SECONDS)
        for replica in self.replicas:
            replica.proxy.flow()

    def replace(self, replica):
        self.replicas.remove(replica)
        self.replicas.append(self.new_replica())

    def kill(self, leader):
        leader.berth.kill()
        self.replace(leader)

    def hand_over(self, leader):
        leader.berth.stop()
        self.replace(leader)

    def pause(self, leader):
        leader.berth.pause()
        self.leader(but=leader)
        self.churn()
        leader.berth.resume()

    def restart_server(self, _):
        self.checker.pods.catch_up()
        # The controllers would take longer to come back by themselves.
        for part in "kube-apiserver", "kube-controller-manager":
            self.plane.down(part)
        for part in "kube-apiserver", "kube-controller-manager":
            self.plane.up(part)
        self.api.hang_up()

    def waiting(self):
        """The jobs with pods that wait: those that could start now, and the rest."""
        nodes, pods = self.api.items("/api/v1/nodes"), list(self.pods().values())
        jobs = [job for job in jobs_of(pods).values() if waiting_in(job)]
        stock = Stock(self.api, pods)
        fitting = [job for job in jobs if can_start(job, nodes, pods, stock)]
        return fitting, [job for job in jobs if job not in fitting]

    def await_calm(self):
        """With no further event to nudge berth, a job that fits may wait only behind another."""
        def forgotten():
            fitting, others = self.waiting()
            found = []
            for job in fitting + others:
                for each in waiting_in(job):
                    verdict = verdict_in(each)
                    if not verdict or job in fitting and not (others and is_behind(verdict)):
                        found.append((name_of(each), job in fitting, verdict))
            return found + self.checker.half_bound() + self.devices.leaks()

        eventually(lambda: not forgotten(), lambda: f"these, with seed {SEED} and HAMi's locks "
                                                    f"{self.plugin.locks()}: {forgotten()}")

    def drain(self):
        """Withdraws whatever does not fit, and so whatever can be ahead, until no pod waits."""
        def is_drained():
            fitting, others = self.waiting()
            for job in others:
                self.remove(*job)
            return not fitting and not others

        eventually(is_drained, lambda: f"these, with seed {SEED}: " + str(
            [(name_of(each), verdict_in(each)) for job in self.waiting()[0] for each in job]))

    def fill(self):
        """berth's books must now be exact: it hands out every GPU that is free, and no other."""
        fillers = [pod(f"filler-{number}", 2 - number % 2) for number in range(6 * len(NODES))]
        self.add_many(fillers + self.work.pools.fillers())
        self.drain()
        self.api.remove(f"/api/v1/namespaces/{self.space}/pods")
        self.await_no_leak()


if __name__ == "__main__":
    main()
