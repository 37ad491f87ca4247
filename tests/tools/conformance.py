"""Hold `headcount check` to the Gateway API's conformance manifests.

FOLDER is `conformance` in a checkout of that project. Each test's manifest is checked beside the base manifests. The
reasons in the findings must be exactly the faults that the Go file beside it names.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path

SOUND = {"Accepted", "ResolvedRefs"}


def expected_reasons(manifest: Path) -> set[str]:
    """The faults that the tests of this manifest wait for, before they delete anything."""
    reasons: set[str] = set()
    for path in manifest.parent.glob("*.go"):
        for test in path.read_text().split("ConformanceTest{")[1:]:
            if f'"tests/{manifest.name}"' in test:
                reasons.update(re.findall(r"RouteReason(\w+)", test.split(".Delete(")[0]))
    return reasons - SOUND


def found_reasons(binary: Path, base: Path, manifest: Path) -> set[str]:
    command = [str(binary), "check", "-f", str(base), "-f", str(manifest), "-o", "json", "--fail-on", "never"]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True, text=True).stdout)
    return {finding["reason"] for finding in answer["findings"] if "reason" in finding}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    faulty = sound = wrong = 0
    for manifest in sorted((arguments.folder / "tests").glob("*.yaml")):
        if not re.search(r"^kind: \w+Route$", manifest.read_text(), re.MULTILINE):
            continue
        expected = expected_reasons(manifest)
        found = found_reasons(arguments.binary, arguments.folder / "base" / "manifests.yaml", manifest)
        if found != expected:
            wrong += 1
            print(f"{manifest.name}: expected {sorted(expected)}, found {sorted(found)}")
        elif expected:
            faulty += 1
        else:
            sound += 1
    print(f"{faulty} faulty and {sound} sound files agree, and {wrong} do not")
    return 1 if wrong or not faulty else 0


if __name__ == "__main__":
    raise SystemExit(main())
