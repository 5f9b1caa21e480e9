"""PostgreSQL, a model server and worker processes, on loopback or on a network of their own."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.quick_server import QuickServer
from benchmarks.workload import cxreval
from cxreval.store import queue, s3
from cxreval.workspace import Workspace
from tests.support.isolated import S3_LOGIN, seaweed_command
from tests.support.postgres import Postgres

HUB = "10.77.0.1"
"""The address of every server, in a namespace that leads nowhere but to the workers' own."""

_INSIDE = "CXREVAL_BENCHMARK_HUB"


def enter_hub(module):
    """Start `module` again in a new network namespace, unless this is that start."""
    if _INSIDE not in os.environ:
        plain = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        # Not as root, which PostgreSQL refuses, but with root's rights over the new network.
        unshare = ["unshare", "--map-user=1000", "--map-group=1000", "--keep-caps", "--net"]
        command = [*unshare, sys.executable, "-m", module, *sys.argv[1:]]
        os.execvpe("unshare", command, plain | {_INSIDE: "1"})
    _shell(f"ip link set lo up; ip address add {HUB}/32 dev lo")


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Cluster(ExitStack):
    """`isolated` gives each worker a network namespace, and keeps the pictures on S3."""

    def start(self, *, isolated):
        host = HUB if isolated else "127.0.0.1"
        self._isolated, self._started = isolated, 0
        self._root = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.folder = self._root / "workspace"
        self.postgres = Postgres(host, durable=True)
        self.callback(self.postgres.remove)
        os.environ["CXREVAL_DATABASE_URL"] = self.postgres.new_database()
        os.environ["CXREVAL_IMAGES"] = self._start_s3() if isolated else str(self._root / "images")
        self.workspace = self.enter_context(Workspace(self.folder))
        self.server = self.enter_context(QuickServer(0, host))
        self.workers = []

    def scale(self, count):
        """Leave this many workers, all ready."""
        while len(self.workers) > count:
            leaving = self.workers.pop()
            leaving.terminate()
            assert leaving.wait() == 0
        while len(self.workers) < count:
            self.workers.append(self._start_worker())
        wait_until(lambda: self._ask(queue.load).workers == count)

    def query(self, sql):
        return self._ask(lambda connection: connection.exec_driver_sql(sql).scalar_one())

    def cpu_seconds(self):
        """Used so far by the workers, and by PostgreSQL."""
        pid_file = self.postgres.folder / "data" / "postmaster.pid"
        postmaster = psutil.Process(int(pid_file.read_text(encoding="utf-8").split()[0]))
        return sum(map(_cpu_of_family, self.workers)), _cpu_of_family(postmaster)

    def _ask(self, question):
        with self.workspace.home.database.read() as connection:
            return question(connection)

    def _start_s3(self):
        os.environ.update(S3_LOGIN, AWS_ENDPOINT_URL=f"http://{HUB}:8333")
        (folder := self._root / "s3").mkdir()
        self._spawn(seaweed_command(folder, HUB), folder)

        def made():
            try:
                s3.filesystem().makedirs("films", exist_ok=True)
            except Exception:  # It is still starting.
                return False
            return True

        wait_until(made)
        return "s3://films/bench"

    def _start_worker(self):
        """In a folder of its own, which has the settings and nothing else."""
        self._started += 1
        (folder := self._root / f"worker{self._started}").mkdir()
        (folder / "cxreval.toml").symlink_to(self.folder / "cxreval.toml")
        environment = os.environ | {"CXREVAL_KEY": self.workspace.home.key.secret.hex()}
        if not self._isolated:
            return self._spawn(cxreval("worker"), folder, env=environment)
        link, subnet = f"worker{self._started}", f"10.77.{self._started}"
        inside = (
            f"echo; read _; ip link set lo up; ip address add {subnet}.2/24 dev eth0;"
            f'ip link set eth0 up; ip route add {HUB} via {subnet}.1; exec "$@"'
        )
        command = ["unshare", "--net", "sh", "-ec", inside, "sh", *cxreval("worker")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        worker = self._spawn(command, folder, env=environment, bufsize=0, **pipes)
        worker.stdout.readline()
        _shell(
            f"ip link add {link} type veth peer name eth0 netns {worker.pid};"
            f"ip address add {subnet}.1/24 dev {link}; ip link set {link} up"
        )
        worker.stdin.write(b"\n")
        return worker

    def _spawn(self, command, folder, **options):
        log = self.enter_context((folder / "log").open("wb"))
        process = psutil.Popen(command, cwd=folder, stderr=log, **{"stdout": log, **options})
        self.callback(lambda: process.poll() is None and (process.kill(), process.wait()))
        return process


def _cpu_of_family(parent):
    """Ended children count in their parent's figures."""
    family = [parent, *parent.children()]
    return sum(sum(member.cpu_times()[:4]) for member in family)


def _shell(script):
    subprocess.run(["sh", "-ec", script], check=True)
