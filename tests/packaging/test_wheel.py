"""The built wheel is the whole product: it needs nothing from the checkout."""

import ast
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src" / "cxreval"

# Imported by name, though it is the package on the right that chooses the version.
COMES_WITH = {
    "botocore": "s3fs",
    "requests": "dicomweb-client",
    "retrying": "dicomweb-client",
    "starlette": "fastapi",
}

_USE = """
import sys, cxreval
from cxreval.web.app import create_app
assert cxreval.__file__.startswith(sys.argv[1]), cxreval.__file__
assert cxreval.score("左侧气胸。", "Left pneumothorax.").total > 0.9
assert cxreval.check("联系电话13812345678")
with cxreval.Workspace() as workspace:
    assert workspace.datasets.list() == []
    assert workspace.prompts.get("zh").version
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    [path] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(path) as opened:
        yield opened


def test_it_carries_data_types_web_assets_and_licences(wheel):
    """A pattern in .gitignore is enough to drop a file from the wheel without a word."""
    sources = {
        path.relative_to(SOURCE.parent).as_posix()
        for path in SOURCE.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    names = set(wheel.namelist())
    assert {name for name in names if ".dist-info/" not in name} == sources
    assert {"cxreval/py.typed", "cxreval/web/static/vendor/htmx/LICENSE"} <= names
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)


def test_it_works_away_from_the_checkout(wheel, tmp_path):
    wheel.extractall(site := tmp_path / "site")
    result = subprocess.run(
        [sys.executable, "-c", _USE, str(site)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr


def test_every_import_is_a_declared_dependency():
    """The tests' own libraries are installed here, and would hide one that users lack."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = (one for name, one in project["optional-dependencies"].items() if name != "dev")
    lines = [line for group in (project["dependencies"], *extras) for line in group]
    declared = {_canonical(re.match(r"[\w.-]+", line)[0]) for line in lines}
    declared |= {name for name, parent in COMES_WITH.items() if parent in declared}
    providers = packages_distributions()
    imported = {name for path in SOURCE.rglob("*.py") for name in _imports(path)}
    foreign = imported - sys.stdlib_module_names - {"cxreval", "_typeshed"}
    assert len(foreign) > 20
    assert {
        name for name in foreign if not declared & set(map(_canonical, providers.get(name, [name])))
    } == set()


def _canonical(name):
    return re.sub(r"[_.]", "-", name.lower())


def _imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]
