"""Run every timing, or those named: python -m benchmarks [NAME ...]"""

import subprocess
import sys

NAMES = (
    "scoring",
    "compliance",
    "imaging",
    "importing",
    "running",
    "rescoring",
    "workers",
    "analysis",
    "pages",
)

failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
