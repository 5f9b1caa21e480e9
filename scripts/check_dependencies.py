"""Check that the default install needs no compiler anywhere, and that its licences are permissive.

python scripts/check_dependencies.py

It asks the package index, and needs uv: pip reads `sys_platform` markers for this machine alone.
"""

import os
import re
import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
MACOS = "15.0"  # The oldest that OpenCV builds for.
# onnxruntime has no wheels for Intel Macs, nor ahocorasick-rs for Windows on ARM.
PLATFORMS = (
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
)
PERMISSIVE = re.compile(
    r"(MIT(-0|-CMU)?|(3-Clause )?BSD(-[23]-Clause)?|0BSD|ISC|Zlib|CC0-1\.0|PSF-2\.0"
    r"|Apache([- ]2\.0| Software)?)( License)?"
)
# Its conditions reach no further than these packages' own files. Both come with rapidocr.
TOLERATED = {"certifi": "MPL-2.0", "tqdm": "MPL-2.0"}


def uv_pip(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "uv", "pip", *arguments, "--only-binary", ":all:"],
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": MACOS},
        capture_output=True,
        encoding="utf-8",
    )


def resolve(platform):
    target = ("--python-platform", platform, "--python-version", PYTHON)
    return uv_pip("compile", str(ROOT / "pyproject.toml"), *target, "--no-annotate", "--no-header")


def licence_of(metadata):
    """Packages state it in one of three fields. The oldest may hold a licence's whole text."""
    classifiers = [c for c in metadata.get_all("Classifier", ()) if c.startswith("License ::")]
    short = metadata.get("License", "").strip()
    return (
        metadata.get("License-Expression")
        or (short if len(short) < 40 else "")
        or " AND ".join(c.rpartition(" :: ")[2] for c in classifiers)
    )


def acceptable(name, licence):
    """Even where there is a choice of licences, every one must do."""
    parts = (part.strip("() ") for part in re.split(r" AND | OR |, ", licence))
    return all(PERMISSIVE.fullmatch(part) or part == TOLERATED.get(name) for part in parts)


def licences(pins):
    with tempfile.TemporaryDirectory() as folder:
        installed = uv_pip("install", "--no-deps", "--target", folder, *pins)
        if installed.returncode:
            sys.exit(installed.stderr)
        return {one.name.lower(): licence_of(one.metadata) for one in distributions(path=[folder])}


def main():
    faults, pins = [], {}
    for platform in PLATFORMS:
        result = resolve(platform)
        if result.returncode:
            faults.append(f"{platform}, Python {PYTHON}:\n{result.stderr}")
            continue
        found = result.stdout.split()
        print(f"{platform}, Python {PYTHON}: wheels for all {len(found)} packages")
        pins = {pin.partition("==")[0]: pin for pin in found} | pins
    for name, licence in sorted(licences(pins.values()).items()):
        print(f"{name}: {licence}")
        if not acceptable(name, licence):
            faults.append(f"{name}: {licence or 'no licence'} is not known to be permissive.")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
