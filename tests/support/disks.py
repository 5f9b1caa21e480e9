"""A small disk that fills up or turns read-only, and a user who may not write.

Each lives in a process with namespaces of its own, so no privilege is needed. Commands run inside
that process, which saves starting Python for each.
"""

import gc
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.support.needs import require, require_program

_SIZE = "16m"


@contextmanager
def small_disk(folder):
    """Gives `inside`, which calls a function of this module where `folder` is a small disk."""
    with _process(_mount, folder) as inside:
        yield inside


@contextmanager
def ordinary_user():
    """Gives `inside`, in which permissions bind even if the tests run as root."""
    with _process(os.unshare, os.CLONE_NEWUSER) as inside:
        yield inside


@contextmanager
def _process(prepare, argument):
    probe = subprocess.run([require_program("unshare"), "--map-root-user", "--mount", "true"])
    require(probe.returncode == 0, "user namespaces")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), prepare, [argument]) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def _mount(folder):
    ids = {"setgroups": "deny", "uid_map": f"0 {os.getuid()} 1", "gid_map": f"0 {os.getgid()} 1"}
    os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNS)
    for name, text in ids.items():
        Path("/proc/self", name).write_text(text, encoding="ascii")
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={_SIZE}", "tmpfs", folder], check=True)


def lay_out(disk, original):
    """Leave only a copy of `original` on the disk."""
    for path in disk.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.copytree(original, disk, dirs_exist_ok=True)


def leave_free(disk, size):
    (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - size))


def make_room(disk):
    (disk / "ballast").unlink()


def remount(disk, mode):
    subprocess.run(["mount", "-o", f"remount,bind,{mode}", disk], check=True)


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def cxreval(folder, line):
    """Run a command in `folder`. What would be a traceback is raised."""
    from cxreval.cli import main

    os.chdir(folder)
    sys.argv = ["cxreval", *line.split()]
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as sys.stdout,
        tempfile.TemporaryFile("w+", encoding="utf-8") as sys.stderr,
    ):
        try:
            main()
        except SystemExit as end:
            status = end.code or 0
        gc.collect()  # What is left open complains, as it would at the process's end.
        sys.stdout.seek(0)
        sys.stderr.seek(0)
        result = subprocess.CompletedProcess(line, status, sys.stdout.read(), sys.stderr.read())
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    return result
