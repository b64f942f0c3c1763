#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs each test_* function of a script as TAP, in namespaces of its own.

Whatever a test starts or mounts is gone when it ends, and no packet can leave.
"""
import concurrent.futures
import os
import pathlib
import resource
import signal
import subprocess
import sys
import tempfile
import time

HERE = pathlib.Path(sys.argv[0]).resolve().parent
ISOLATE = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
# The tests mostly wait.
AT_ONCE = int(os.environ.get("XRELAY_TESTS_AT_ONCE", 4))
# A factor on every deadline, for a kernel with checkers.
SLOWNESS = int(os.environ.get("XRELAY_SLOWNESS", 1))
TEST_SECONDS = 400 * SLOWNESS

processes = []


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          timeout=120 * SLOWNESS, **options)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def wait_for(condition, seconds=30):
    """What the condition gives, once that is true."""
    deadline = time.monotonic() + seconds * SLOWNESS
    while True:
        try:
            if result := condition():
                return result
        except ConnectionError:
            pass
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.05)


class Process(subprocess.Popen):
    """A program that runs beside the test. Its output is shown if the test fails."""

    def __init__(self, *command, env=None, **options):
        self.path = pathlib.Path(f"{len(processes)}.log")
        settings = {name: str(value) for name, value in (env or {}).items() if value is not None}
        with self.path.open("w") as log:
            super().__init__([str(word) for word in command], stdout=log, stderr=log,
                             env={**os.environ, **settings}, **options)
        processes.append(self)

    @property
    def log(self):
        return self.path.read_text(errors="replace")

    def says(self, text, seconds=30):
        wait_for(lambda: text in self.log, seconds)

    def end(self, how=signal.SIGKILL):
        self.send_signal(how)
        return self.wait(20)

    def refuses(self, text):
        assert self.wait(20) == 1 and text in self.log, f"expected '{text}' in: {self.log}"

    def cpu_seconds(self):
        fields = pathlib.Path(f"/proc/{self.pid}/stat").read_text().rsplit(")")[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def memory_mib(self, field="VmRSS"):
        status = pathlib.Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(field + ":")[1].split()[0]) / 1024


def run_isolated(test):
    os.environ["PATH"] = f"{HERE}:{os.environ['PATH']}:/usr/sbin"
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    signal.signal(signal.SIGINT, signal.default_int_handler)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    run("mount", "-t", "bpf", "bpf", "/sys/fs/bpf")
    run("ip", "link", "set", "lo", "up")
    os.chdir(tempfile.mkdtemp(dir="/run"))
    try:
        test()
        for process in processes:
            assert process.poll() not in (-signal.SIGSEGV, -signal.SIGABRT), process.args
            assert "Sanitizer" not in process.log and "runtime error" not in process.log
    except BaseException:
        for process in processes[-12:]:
            print("--", *process.args[-3:], *process.log.splitlines()[-12:], sep=" | ", flush=True)
        raise


def start_isolated(name, **options):
    return subprocess.run(["timeout", "-s", "KILL", str(TEST_SECONDS), *ISOLATE, sys.executable,
                           "-B", HERE / pathlib.Path(sys.argv[0]).name],
                          env={**os.environ, "XRELAY_TEST": name}, **options)


def main(scope):
    """With arguments, it runs only the tests whose names hold one of them."""
    if name := os.environ.pop("XRELAY_TEST", None):
        return run_isolated(scope[name])
    names = [name for name in scope if name.startswith("test_")
             and any(word in name for word in sys.argv[1:] or [""])]
    print(f"TAP version 13\n1..{len(names)}", flush=True)
    failed = False
    with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
        results = pool.map(lambda name: start_isolated(
            name, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True), names)
        for number, (name, done) in enumerate(zip(names, results), 1):
            for line in done.stdout.splitlines():
                print("#", line)
            print("not ok" if done.returncode else "ok", number, name[5:], flush=True)
            failed |= done.returncode != 0
    sys.exit(failed)
