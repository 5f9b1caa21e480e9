"""A throwaway PostgreSQL server on loopback."""

import importlib.util
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.needs import require


class Postgres:
    def __init__(self):
        require(importlib.util.find_spec("psycopg"), "the postgres extra")
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = require(debian[-1] if debian else shutil.which("initdb"), "PostgreSQL")
        self._programs = Path(initdb).parent
        self.folder = Path(tempfile.mkdtemp(prefix="cxreval-postgres-"))
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._run("initdb", "-U", "cxreval", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -F"
        self._run("pg_ctl", "start", "-w", "-l", str(self.folder / "log"), "-o", options)

    def stop(self, mode="fast"):
        """`immediate` is a crash."""
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        """The URL of an empty database."""
        import psycopg

        server, name = f"postgresql://cxreval@127.0.0.1:{self.port}", f"t{secrets.token_hex(6)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(
            command, check=True, user=self._user, cwd=self.folder, stdout=subprocess.DEVNULL
        )
