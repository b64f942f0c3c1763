#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The CPU time of a server, with the kernel's work for its device, and the time of a command."""
import atexit
import pathlib
import time

import suite
from suite import run

PROC = pathlib.Path("/proc")


def tune(prefix, device, **settings):
    """Writes a device's files in sysfs. @prefix is a command that enters its namespace."""
    writes = [f"echo {value} >/sys/class/net/{device}/{name}" for name, value in settings.items()]
    run(*prefix, "unshare", "-m", "sh", "-ec", ";".join(["mount -t sysfs sysfs /sys", *writes]))


def poll_in_thread(prefix, device):
    """Moves what the kernel does for a device's frames into a thread, and returns its id."""
    before = set(PROC.glob("[0-9]*"))
    tune(prefix, device, threaded=1)
    thread, = [int(path.name) for path in set(PROC.glob("[0-9]*")) - before
               if is_named(path, f"napi/{device}-"[:15])]
    return thread


def is_named(process, start):
    try:
        return (process / "comm").read_text().startswith(start)
    except (FileNotFoundError, ProcessLookupError):
        return False


def thread_ns(thread):
    return int((PROC / f"{thread}/schedstat").read_text().split()[0])


def cpu_ns(*pids):
    return sum(thread_ns(task.name)
               for pid in pids for task in (PROC / f"{pid}/task").iterdir())


def timed(title, action, *arguments):
    start = time.monotonic()
    action(*arguments)
    print(f"{title}: {(time.monotonic() - start) * 1000:.0f} ms")


def main(scope):
    """Like suite.main(), but one at a time, and where the kernel's threads can be seen."""
    suite.AT_ONCE, suite.ISOLATE = 1, ["unshare", "--mount", "--net"]
    atexit.register(lambda: [process.kill() for process in suite.processes])
    suite.main(scope)
