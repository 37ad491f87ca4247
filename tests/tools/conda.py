"""Install conda-forge packages without conda: conda.py PREFIX SPEC..."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import rattler


async def install(prefix: Path, specs: list[str]) -> None:
    """Solve `specs` for this machine and install them under `prefix`."""
    # The index is kept for the next tool. The downloads are not: the prefix has their files.
    gateway = rattler.Gateway(cache_dir=prefix.parent / "conda-index")
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=machine)
    with tempfile.TemporaryDirectory(dir=prefix.parent) as downloads:
        await rattler.install(records, prefix, cache_dir=Path(downloads), show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    # rattler's threads can outlive the interpreter, and then crash its shutdown.
    os._exit(0)
