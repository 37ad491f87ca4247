"""Measure `headcount check` on manifests that other people wrote.

FOLDER holds PROJECT/INPUT, where each INPUT is a file or a folder as a user would pass it to -f. Every refusal, error
and warning is printed, for a reader to judge.

With --plant, one fault at a time goes into a copy of each input, for each Service that has no error or warning and
selects a workload of that input. A fault is reported if the Service then has one.
"""

import argparse
import json
import random
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from faults import FAULTS, targets
from manifests import Copy

PATIENCE_SECONDS = 300


@dataclass(frozen=True, order=True)
class Finding:
    severity: str
    namespace: str
    service: str
    code: str
    message: str
    place: str


@dataclass
class Answer:
    checked: int
    findings: list[Finding]
    refusal: str | None = None

    def grave(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity != "info"]

    def verdicts(self) -> tuple[int, Counter[tuple[str, str, str, str]]]:
        """What it says, apart from wording and places."""
        return self.checked, Counter((f.severity, f.namespace, f.service, f.code) for f in self.findings)


def one_line(text: str) -> str:
    """Other people's text must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in " ".join(text.split()))


def check(binary: Path, path: Path) -> Answer:
    command = [str(binary), "check", "-f", f"./{path.name}", "-o", "json"]
    try:
        run = subprocess.run(
            command, cwd=path.parent, stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return Answer(0, [], f"no answer in {PATIENCE_SECONDS} s")
    if run.returncode not in (0, 1) or not run.stdout:
        return Answer(0, [], f"exit {run.returncode}: {run.stderr.decode(errors='replace')}")
    answer = json.loads(run.stdout)
    findings = [
        Finding(
            f["severity"], f["namespace"], f["service"], f["code"], f["message"], place(f.get("file"), f.get("line"))
        )
        for f in answer["findings"]
    ]
    return Answer(answer["checked"], findings)


def place(file: str | None, line: int | None) -> str:
    return f"{file.removeprefix('./')}:{line}" if file else "-"


def title(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def survey(binary: Path, inputs: list[Path]) -> dict[Path, Answer]:
    answers = {}
    for path in inputs:
        answers[path] = answer = check(binary, path)
        if answer.refusal:
            print(one_line(f"refused {title(path)} {answer.refusal}"))
        for f in answer.grave():
            where = f"{path.parent.name}/{f.place}"
            print(one_line(f"{f.severity} {where} {f.namespace}/{f.service} [{f.code}] {f.message}"))

    services = sum(answer.checked for answer in answers.values())
    severities = Counter(finding.severity for answer in answers.values() for finding in answer.findings)
    figures = {
        "Projects": len({path.parent for path in inputs}),
        "Inputs": len(inputs),
        "Services checked": services,
        "Refusals": sum(answer.refusal is not None for answer in answers.values()),
        "Errors": severities["error"],
        "Warnings": severities["warning"],
        "Warnings per 20 Services": f"{20 * severities['warning'] / services:.2f}" if services else "-",
    }
    print()
    for name, figure in figures.items():
        print(f"{name:<26}{figure:>6}")
    return answers


def trials(options: argparse.Namespace, path: Path, before: Answer, scratch: Path) -> Iterator[tuple[str, str]]:
    """Plants faults in one input. Yields each with `error`, `warned` or `miss`."""
    copy = Copy(path, scratch / "reduced")
    # By name alone, since a kustomization may give a Service another namespace than its file does.
    troubled = {finding.service for finding in before.grave()}
    if not targets(copy, troubled):
        return
    if copy.reduce() and check(options.binary, copy.path).verdicts() != before.verdicts():
        print(one_line(f"note {title(path)} has other findings when reduced, so it is used whole"))
        copy = Copy(path, scratch / "whole")

    choices = [(target, fault) for target in targets(copy, troubled) for fault in FAULTS]
    random.Random(f"{options.seed} {title(path)}").shuffle(choices)
    planted = 0
    for number, (target, fault) in enumerate(choices):
        if planted == options.most:
            return
        change = FAULTS[fault](target, random.Random(f"{options.seed} {title(path)} {number}"))
        if change is None:
            continue
        planted += 1
        with copy.changed(change.within, change.mapping, change.key, change.value):
            after = check(options.binary, copy.path)
            own = [finding for finding in after.findings if finding.service == target.service.name]
            severities = {finding.severity for finding in own}
            outcome = "error" if "error" in severities else "warned" if "warning" in severities else "miss"
            if outcome == "miss" or (outcome == "warned" and options.warnings):
                where = f"{path.parent.name}/{change.within.file.relative_to(copy.path.parent)}"
                said = after.refusal or ", ".join(sorted({f"{f.severity} {f.code}" for f in own})) or "nothing"
                line = f"{outcome} {fault} {where} Service {target.service.name}: {change.words}; got {said}"
                if options.keep:
                    kept = options.keep / path.parent.name / f"{path.name}-{number}"
                    shutil.copytree(copy.path.parent, kept, dirs_exist_ok=True)
                    line += f"; kept as {kept / path.name}"
                print(one_line(line))
        yield fault, outcome


def plant_all(options: argparse.Namespace, answers: dict[Path, Answer]) -> None:
    outcomes: dict[str, Counter[str]] = {fault: Counter() for fault in (*FAULTS, "all")}
    print()
    for path, before in answers.items():
        if before.refusal:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            for fault, outcome in trials(options, path, before, Path(scratch)):
                outcomes[fault][outcome] += 1
                outcomes["all"][outcome] += 1

    print(f"\n{'Fault':<20}{'Planted':>8}{'Reported':>10}{'As errors':>11}")
    for fault, count in outcomes.items():
        if total := count.total():
            print(f"{fault:<20}{total:>8}{1 - count['miss'] / total:>10.1%}{count['error'] / total:>11.1%}")
    if outcomes["all"]["miss"] and not options.keep:
        print("\nTo keep the input of each miss, run again with --keep DIR.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, metavar="BINARY")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", action="append", metavar="PROJECT[/INPUT]", help="take only this; may be repeated")
    parser.add_argument("--plant", action="store_true", help="also plant faults")
    parser.add_argument("--most", type=int, metavar="N", help="plant at most N faults in an input, chosen at random")
    parser.add_argument("--seed", type=int, default=1, help="the same seed plants the same faults (default: 1)")
    parser.add_argument("--warnings", action="store_true", help="list and keep faults that only got a warning, too")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the input of each listed fault there")
    options = parser.parse_args()

    options.binary = options.binary.resolve()
    if not shutil.which(options.binary):
        parser.error(f"{options.binary} is no program; build it with `cargo build`")
    if options.most is not None and options.most < 1:
        parser.error("--most must be at least 1")
    inputs = sorted(options.folder.resolve().glob("[!.]*/[!.]*"))
    if not inputs:
        parser.error(f"{options.folder} holds no PROJECT/INPUT")
    for name in options.only or []:
        if not any(name in (path.parent.name, title(path)) for path in inputs):
            parser.error(f"{options.folder} has no {name}")
    if options.only:
        inputs = [path for path in inputs if {path.parent.name, title(path)} & set(options.only)]

    answers = survey(options.binary, inputs)
    if options.plant:
        plant_all(options, answers)


if __name__ == "__main__":
    main()
