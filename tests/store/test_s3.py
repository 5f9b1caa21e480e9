"""Pictures on a real S3 server, which only a process in its network namespace can reach."""

import pytest

from cxreval import Workspace
from cxreval.domain.errors import InputError, UsageError
from cxreval.store.images import S3Images
from tests.support import isolated
from tests.support.model_server import ModelServer
from tests.support.runs import configure, make_cases, number_of, save_cases

INSIDE = "import sys, tests.store.test_s3 as test; test.use_the_bucket(sys.argv[1])"


def use_the_bucket(folder):
    with Workspace(folder) as workspace, ModelServer() as server:
        images = workspace.home.images
        save_cases(workspace, make_cases(workspace, 3))
        configure(workspace, server.toml("m"))
        assert workspace.runs.run("chest", "m").outcomes == {"ok": 3}
        assert sorted(map(number_of, server.calls)) == [0, 1, 2]
        assert list(workspace.home.own_images.names()) == []

    nested = S3Images("s3://films/ours/another")
    assert (images.copy_to(nested), images.copy_to(nested)) == (3, 0)
    gone, *kept = images.names()
    images.delete(gone)
    assert list(images.names()) == kept and len(kept) == 2
    assert images.size(gone) is None and nested.get(gone)
    with pytest.raises(InputError, match=f"s3://films/ours/{gone[:2]}/{gone} is missing"):
        images.get(gone)
    with pytest.raises(UsageError, match="cannot be reached"):
        S3Images("s3://no_bucket").put(b"picture", "png")


def test_a_run_takes_its_pictures_from_s3(tmp_path, pytestconfig):
    (files := tmp_path / "files").mkdir()
    (files / "unrelated.txt").touch()
    with isolated.seaweed(tmp_path, files) as namespace:
        settings = {"CXREVAL_IMAGES": "s3://films/ours/", "PYTHONPATH": str(pytestconfig.rootpath)}
        result = namespace.python("-c", INSIDE, tmp_path / "workspace", **settings)
    assert result.returncode == 0, result.stderr
