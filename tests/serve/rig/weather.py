"""Random faults for the proxies of several replicas."""

import json
import re
import threading
import time
from collections import Counter

from .faults import (LEASE, allocations, answer, binds, delay, drop, expire, lists, lose_answer,
                     watches)
from .proxy import Request

# Well within the shortest --bind-timeout.
LATENESS = 0.3


class Weather:
    """While `is_foul`, some of each kind of request fail. `tally` counts the faults.

    Kubernetes does not fence binds or allocations, so every scheduler assumes that a leader's land
    before the next one takes the Lease. That is made sure of here, however busy the machine is.
    """

    def __init__(self, random):
        self.is_foul = False
        self.tally = Counter()
        self._random = random
        self._in_flight = Counter()
        self._landed = threading.Condition()
        self._cursed = set()
        self._odds = {
            binds(): {"bind lost": (0.03, drop), "bind's answer lost": (0.06, lose_answer),
                      "bind late": (0.06, self._land_late), "bind slow": (0.1, delay(0.1)),
                      "bind throttled": (0.03, answer(429, retry_after=1)),
                      "bind refused": (0.03, answer(403)), "bind cursed": (0.02, self._curse)},
            allocations(): {"allocation lost": (0.03, drop),
                            "allocation's answer lost": (0.06, lose_answer),
                            "allocation late": (0.06, self._land_late),
                            "allocation refused": (0.03, answer(403))},
            watches(): {"watch expired": (0.3, expire)},
            lists(): {"list failed": (0.02, answer(500)), "list slow": (0.1, delay(0.1))},
            LEASE: {"lease failed": (0.03, answer(503))},
            "": {"other failed": (0.1, answer(500)), "other's answer lost": (0.1, lose_answer)}}

    def govern(self, proxy):
        proxy.on("", lambda request: self._serve(proxy, request))

    def _serve(self, proxy, request):
        is_bind = bool(re.search(binds(), repr(request)))
        takes_room = is_bind or bool(re.search(allocations(), repr(request)))
        with self._landed:
            if request.body and re.search(LEASE, request.path) and json.loads(
                    request.body)["spec"]["holderIdentity"]:
                self._landed.wait_for(lambda: set(+self._in_flight) <= {proxy})
            self._in_flight[proxy] += takes_room
            fault = self._draw(request, is_bind)

        def finish(step):
            try:
                return step(request)
            finally:
                with self._landed:
                    self._in_flight[proxy] -= takes_room
                    self._landed.notify_all()

        if fault != self._land_late:
            return finish(fault)
        threading.Thread(target=finish, args=(fault,), daemon=True).start()
        return answer(504)(request)

    def _draw(self, request, is_bind):
        if not self.is_foul:
            return Request.forward
        if is_bind and request.pod in self._cursed:
            return answer(403)
        draw = self._random.random()
        faults = next(odds for pattern, odds in self._odds.items()
                      if re.search(pattern, repr(request)))
        for name, (chance, fault) in faults.items():
            if (draw := draw - chance) < 0:
                self.tally[name] += 1
                return fault
        return Request.forward

    def _land_late(self, request):
        time.sleep(LATENESS)
        request.forward()

    def _curse(self, request):
        self._cursed.add(request.pod)
        return answer(403)(request)
