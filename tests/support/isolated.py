"""Real servers, each in a network namespace that has nothing but loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from tests.support.needs import require, require_program

PACS = "http://127.0.0.1:8042/dicom-web"
PACS_LOGIN = {"CXREVAL_PACS_USER": "reader", "CXREVAL_PACS_PASSWORD": "test-only"}
S3_LOGIN = {
    "AWS_ENDPOINT_URL": "http://127.0.0.1:8333",
    "AWS_ACCESS_KEY_ID": "reader",
    "AWS_SECRET_ACCESS_KEY": "test-only",
}

_PATIENTLY = """
import sys, time
deadline = time.monotonic() + 180
while True:
    try:
        exec(sys.argv[1])
        break
    except Exception:
        if time.monotonic() > deadline:
            raise
        time.sleep(0.1)
"""
_STORE_IN_ORTHANC = """
import pathlib, requests
for path in filter(pathlib.Path.is_file, pathlib.Path(sys.argv[2]).rglob("*")):
    url, login = "http://127.0.0.1:8042/instances", ("reader", "test-only")
    requests.post(url, path.read_bytes(), auth=login).raise_for_status()
"""
_STORE_IN_S3 = """
import s3fs
store = s3fs.S3FileSystem(skip_instance_cache=True)
store.makedirs("films", exist_ok=True)
store.put(sys.argv[2] + "/", "films/", recursive=True)
"""


class Namespace:
    def __init__(self, pid, login):
        self._enter = ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials"]
        self._login = login

    def python(self, *arguments, **environment):
        plain = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
        return subprocess.run(
            [*self._enter, sys.executable, *map(str, arguments)],
            env=plain | self._login | environment,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )


@contextmanager
def _serving(command, folder, login, upload, files):
    for program in ("unshare", "nsenter", "ip"):
        require_program(program)
    unshare = ["unshare", "--map-root-user", "--net"]
    require(subprocess.run([*unshare, "true"]).returncode == 0, "network namespaces")
    script = 'ip link set lo up && echo ready && exec "$@" >log 2>&1'
    arguments = [*unshare, "sh", "-c", script, "sh", *map(str, command)]
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline() == b"ready\n"
            namespace = Namespace(server.pid, login)
            stored = namespace.python("-c", _PATIENTLY, upload, files)
            assert stored.returncode == 0, stored.stderr
            yield namespace
        finally:
            server.kill()


def orthanc(folder, files):
    """A PACS that holds every file under `files`."""
    require(find_spec("dicomweb_client"), "the pacs extra")
    plugin = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
    require(plugin.exists(), "Orthanc with its DICOMweb plug-in")
    settings = {
        "DicomServerEnabled": False,
        "AuthenticationEnabled": True,
        "RegisteredUsers": {"reader": "test-only"},
        "Plugins": [str(plugin)],
    }
    (folder / "orthanc.json").write_text(json.dumps(settings), encoding="utf-8")
    command = ["/usr/sbin/Orthanc", "orthanc.json"]
    return _serving(command, folder, PACS_LOGIN, _STORE_IN_ORTHANC, files)


def seaweed(folder, files):
    """An S3 server whose bucket `films` holds every file under `files`."""
    return _serving(seaweed_command(folder), folder, S3_LOGIN, _STORE_IN_S3, files)


def seaweed_command(folder, host="127.0.0.1"):
    """To be run in `folder`, and in a namespace: its ports are fixed."""
    require(find_spec("s3fs"), "the s3 extra")
    credentials = [{"accessKey": "reader", "secretKey": "test-only"}]
    identity = {"name": "reader", "credentials": credentials, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}), encoding="utf-8")
    return [
        *(require_program("weed"), "server", "-dir=.", "-s3", "-s3.config=s3.json"),
        *(f"-ip={host}", f"-ip.bind={host}", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=256", "-volume.max=20", "-volume.minFreeSpace=0"),
        *("-master.raftHashicorp", "-master.electionTimeout=500ms"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
    ]
