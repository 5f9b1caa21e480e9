"""What can be checked of the Dockerfile and the Compose file with no Docker engine."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.needs import require_program
from tests.support.runs import finish, rows, wait_until

ROOT = Path(__file__).parents[2]
PASSWORD = "p@ss/word:#1"


@pytest.fixture
def resolve(tmp_path):
    """The Compose file as Compose reads it, given these lines in `.env`."""
    program = require_program("docker-compose")
    shutil.copy(ROOT / "compose.yaml", tmp_path)

    def config(*lines):
        (tmp_path / ".env").write_text("\n".join(lines), encoding="utf-8")
        command = [program, "config", "--format", "json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", env={})

    return config


def test_the_image_is_built_from_what_the_package_needs():
    recipe = (ROOT / "Dockerfile").read_text(encoding="utf-8")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    version = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
    assert recipe.startswith(f"FROM python:{version}-")
    copied = set(" ".join(re.findall(r"^COPY (.+) \S+$", recipe, re.M)).split())
    assert copied >= {"pyproject.toml", "src", project["readme"]}
    assert all((ROOT / name).exists() for name in copied)
    allowed = re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(encoding="utf-8"), re.M)
    assert set(allowed) == copied
    extras = re.search(r"/source\[(.+)\]", recipe)[1].split(",")
    assert set(extras) == project["optional-dependencies"].keys() - {"dev"}


def test_there_is_no_default_password(resolve):
    result = resolve("WORKSPACE=.")
    assert result.returncode and "Set POSTGRES_PASSWORD" in result.stderr


def test_the_services_commands_and_settings_make_a_working_system(
    resolve, workers, workspace, set_up, postgres
):
    set_up(3)
    result = resolve(f"WORKSPACE={workspace.root}", f"POSTGRES_PASSWORD='{PASSWORD}'")
    services = json.loads(result.stdout)["services"]
    assert "ports" not in services["database"]
    assert [port["host_ip"] for port in services["server"]["ports"]] == ["127.0.0.1"]
    assert services["database"]["environment"]["POSTGRES_PASSWORD"] == PASSWORD
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])

    def start(name, *command):
        """As a plain process, with this machine's folder, database and port in their places."""
        settings, [volume] = services[name]["environment"], services[name]["volumes"]
        assert settings["CXREVAL_WORKSPACE"] == volume["target"]
        assert settings["PGPASSWORD"] == PASSWORD
        url = f"{settings['CXREVAL_DATABASE_URL']}?dbname={database}&port={postgres.port}"
        here = {"CXREVAL_WORKSPACE": volume["source"], "CXREVAL_DATABASE_URL": url}
        process = subprocess.Popen(
            [sys.executable, "-m", "cxreval", *(command or services[name]["command"])],
            env=os.environ | settings | here | {"PGHOSTADDR": "127.0.0.1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        workers.enter_context(process)
        workers.callback(process.kill)
        return process

    def healthy():
        script = services["server"]["healthcheck"]["test"][-1].replace("8470", port)
        return not subprocess.run([sys.executable, "-c", script], capture_output=True).returncode

    database = workspace.home.database.engine.url.database
    assert not healthy()
    local = ("--host=127.0.0.1", f"--port={port}")
    server = start("server", *services["server"]["command"], *local)
    start("worker")
    run = start("server", "run", "--dataset", "chest", "--model", "m", "--queue", "--json")
    assert rows(finish(run))[0]["outcomes"] == {"ok": 3}
    wait_until(lambda: healthy() or server.poll() is not None)
    assert server.poll() is None, server.stderr.read()
