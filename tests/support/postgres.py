"""A throwaway PostgreSQL server."""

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
    def __init__(self, host="127.0.0.1", *, durable=False):
        """It trusts whoever can reach `host`. Unless `durable`, no commit waits for the disk."""
        self._host, self._durable = host, durable
        require(importlib.util.find_spec("psycopg"), "the postgres extra")
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = require(shutil.which("initdb") or (debian and debian[-1]), "PostgreSQL")
        self._programs = Path(initdb).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="cxreval-postgres-"))
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        with socket.create_server((host, 0)) as probe:
            self.port = probe.getsockname()[1]
        self._run("initdb", "-U", "cxreval", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        (self.folder / "data" / "pg_hba.conf").write_text("host all all all trust\n", "ascii")
        self.start()

    def start(self):
        options = f"-h {self._host} -p {self.port} -k {self.folder} -c fsync={self._durable}"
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

        server, name = f"postgresql://cxreval@{self._host}:{self.port}", f"t{secrets.token_hex(6)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(
            command, check=True, user=self._user, cwd=self.folder, stdout=subprocess.DEVNULL
        )
