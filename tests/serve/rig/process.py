"""A running `berth serve`."""

import http.client
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

from .plane import ROOT
from .waiting import PATIENCE, eventually

PROGRAM = Path(os.environ.get("BERTH_PROGRAM", ROOT / "build/release/bin/berth")).resolve()
SANITIZER = re.compile(r"\w+Sanitizer|runtime error:")


class Berth:
    """`lines` is its stderr so far, and `log` those lines that are JSON, parsed. It ends with the
    thread that started it at the latest."""

    command = ["serve", "--listen", "127.0.0.1:0"]
    first_message = "listening"

    def __init__(self, *flags, env=None):
        self.flags = [str(flag) for flag in flags]
        self.lines = []
        self.log = []
        self._stdout = tempfile.TemporaryFile("w+")
        self._end_is_known = False
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", PROGRAM, *self.command, *self.flags],
            stdin=subprocess.DEVNULL, stdout=self._stdout, stderr=subprocess.PIPE, text=True,
            errors="replace", env={**os.environ, **(env or {})})
        self.pid = self.process.pid
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stderr as lines:
            for line in lines:
                self.lines.append(line)
                if line.startswith("{"):
                    self.log.append(json.loads(line))

    def said(self, message):
        """The entries with just that message."""
        return [entry for entry in self.log if entry["message"] == message]

    def await_message(self, message, times=1):
        """Returns the entry, once it has been logged so many times."""
        eventually(lambda: len(self.said(message)) >= times or not self._reader.is_alive(),
                   f"berth to log {message!r}")
        assert len(self.said(message)) >= times, f"berth ended before it logged {message!r}"
        return self.said(message)[times - 1]

    def claims_to_lead(self):
        """By the last that its log says of that."""
        return [entry["message"] for entry in self.log
                if entry["message"] in ("leading", "standing by")][-1:] == ["leading"]

    def http(self, path):
        """The status and the text."""
        address = self.await_message("listening")["address"]
        connection = http.client.HTTPConnection(address, timeout=PATIENCE)
        try:
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def metrics(self):
        """By name with labels, as in 'berth_waiting_pods{reason="Refused"}'."""
        lines = self.http("/metrics")[1].splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if line and not line.startswith("#"))
        return {name: float(value) for name, value in pairs}

    def metric(self, name):
        return self.metrics()[name]

    def send(self, number):
        self.process.send_signal(number)

    def pause(self):
        self.send(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def resume(self):
        self.send(signal.SIGCONT)

    def wait(self):
        """Returns the exit status, which is then the caller's to judge."""
        status = self.process.wait(PATIENCE)
        self._reader.join()
        self._end_is_known = True
        return status

    def kill(self):
        """As kill -9."""
        self.process.kill()
        status = self.wait()
        assert status == -signal.SIGKILL, f"berth had ended already, with status {status}"

    def stop(self, number=signal.SIGTERM):
        """Stops it gracefully, and returns its stdout."""
        self.resume()
        # Until then, it may not have taken the signal over.
        if self.first_message:
            self.await_message(self.first_message)
        self.send(number)
        status = self.wait()
        assert status == 0, f"berth ended with status {status}"
        self._stdout.seek(0)
        return self._stdout.read()

    def close(self):
        """Fails if it crashed, or a sanitizer spoke. It is asked to stop before it is killed, since
        leaks are sought only then."""
        try:
            if not self._end_is_known:
                self.stop()
        finally:
            self.process.kill()
            self.wait()
            self._stdout.close()
        assert not any(map(SANITIZER.search, self.lines)), "a sanitizer spoke"

    def story(self, most=150):
        return f"--- berth {self.command[0]} {' '.join(self.flags)}\n{''.join(self.lines[-most:])}"
