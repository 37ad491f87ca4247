"""conda-forge packages without conda.

conda.py solve PREFIX SPEC...      prints every package that the specs need, as `NAME ==VERSION BUILD`
conda.py install PREFIX SPEC...    installs them under PREFIX
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import rattler


async def main(action: str, prefix: Path, specs: list[str]) -> None:
    """Solve `specs` for this machine, and print or install the result."""
    # The index is kept for the next tool. The downloads are not: the prefix has their files.
    gateway = rattler.Gateway(cache_dir=prefix.parent / "conda-index")
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=machine)
    packages = sorted(f"{record.name.normalized} =={record.version} {record.build}" for record in records)
    if action == "solve":
        print("\n".join(packages), flush=True)
        return
    # conda-forge can give a published package new dependencies.
    is_locked = set(specs) <= set(packages)
    if is_locked and (unpinned := set(packages) - set(specs)):
        sys.exit(f"the lock file lacks {', '.join(sorted(unpinned))}; run `cargo xtask tools --lock`")
    with tempfile.TemporaryDirectory(dir=prefix.parent) as downloads:
        await rattler.install(records, prefix, cache_dir=Path(downloads), show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]))
    # rattler's threads can outlive the interpreter, and then crash its shutdown.
    os._exit(0)
