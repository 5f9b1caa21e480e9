"""What a test needs of the machine."""

import os
import shutil

import pytest


def require(present, what):
    """Skip unless `present`. In CI, where everything is installed, fail instead."""
    if present:
        return present
    if os.environ.get("CI"):
        pytest.fail(f"needs {what}, which CI must provide", pytrace=False)
    pytest.skip(f"needs {what}")


def require_program(name):
    """The program's path."""
    return require(shutil.which(name), f"the program {name}")
