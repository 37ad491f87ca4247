"""The faults that field.py plants. The API server would accept each."""

import os
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from manifests import Copy, Object, dig, mappings

# Words that resemble nothing in ordinary manifests.
UNRELATED = ("walrus", "quince", "obsidian", "juniper", "marmot")
LABEL_NAME = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
DNS_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
LABEL_KEY = rf"({DNS_LABEL}(\.{DNS_LABEL})*/)?{LABEL_NAME}"


@dataclass
class Workload:
    source: Object
    labels: dict[str, Any]
    containers: list[dict[str, Any]]

    def matches(self, namespace: str, selector: dict[str, Any]) -> bool:
        return self.source.namespace == namespace and all(self.labels.get(k) == v for k, v in selector.items())


@dataclass
class Target:
    service: Object
    selected: Workload
    workloads: list[Workload]

    @property
    def spec(self) -> dict[str, Any]:
        spec: dict[str, Any] = self.service.body["spec"]
        return spec


@dataclass
class Change:
    within: Object
    mapping: dict[str, Any]
    key: str
    value: Any
    words: str


def workloads_of(copy: Copy) -> Iterator[Workload]:
    """Pods, and objects of any kind with a pod template, other than those that only run for a while."""
    for each in copy.objects:
        if each.kind == "Job" or dig(each.body, "metadata", "annotations", "helm.sh/hook"):
            continue
        pod = each.body if each.kind == "Pod" else dig(each.body, "spec", "template")
        labels = dig(pod, "metadata", "labels")
        containers = mappings(dig(pod, "spec", "containers"))
        if isinstance(labels, dict) and containers:
            yield Workload(each, labels, containers)


def targets(copy: Copy, troubled: set[str]) -> list[Target]:
    """The Services that select a workload, other than those with a troubled name."""
    workloads = list(workloads_of(copy))
    found = []
    for each in copy.objects:
        selector = dig(each.body, "spec", "selector")
        if (each.body.get("apiVersion"), each.kind) != ("v1", "Service") or each.name in troubled:
            continue
        if not isinstance(selector, dict) or not selector or dig(each.body, "spec", "type") == "ExternalName":
            continue
        if selected := [workload for workload in workloads if workload.matches(each.namespace, selector)]:
            found.append(Target(each, nearest(each, selected), workloads))
    return found


def nearest(service: Object, workloads: list[Workload]) -> Workload:
    """In a folder of alternatives, the Service's own workload is the one that shares most of its path."""

    def closeness(workload: Workload) -> tuple[int, int]:
        file = workload.source.file
        return len(os.path.commonpath([service.file, file])), -len(file.parts)

    return max(workloads, key=closeness)


def slips(text: str) -> dict[str, list[str]]:
    letters = [(text[:i], letter, text[i + 1 :]) for i, letter in enumerate(text) if letter.isalpha()]
    return {
        "dropped": [before + after for before, _, after in letters],
        "doubled": [before + letter * 2 + after for before, letter, after in letters],
        "swapped": [before + after[0] + letter + after[1:] for before, letter, after in letters if after[:1].isalpha()],
        "wrong case": [before + letter.swapcase() + after for before, letter, after in letters],
        "separator": [text.replace("-", "_", 1), text.replace("_", "-", 1)],
    }


def relabel(target: Target, key: str, new_key: str, new_value: str, how: str) -> Change | None:
    """Replaces a label of the selector, unless the result is invalid or still selects something."""
    old = target.spec["selector"]
    new = dict((new_key, new_value) if k == key else (k, v) for k, v in old.items())
    if not re.fullmatch(LABEL_KEY, new_key) or not re.fullmatch(LABEL_NAME, new_value):
        return None
    if any(workload.matches(target.service.namespace, new) for workload in target.workloads):
        return None
    return Change(target.service, target.spec, "selector", new, f"{key}={old[key]} to {new_key}={new_value} ({how})")


def selector_slip(target: Target, chance: random.Random) -> Change | None:
    # One list for each label, side and kind of slip, so that long keys do not crowd out short values.
    groups = []
    for key, value in target.spec["selector"].items():
        for how, keys in slips(key).items():
            groups.append([relabel(target, key, slipped, str(value), how) for slipped in keys])
        for how, values in slips(str(value)).items():
            groups.append([relabel(target, key, key, slipped, how) for slipped in values])
    possible = [changes for group in groups if (changes := [change for change in group if change])]
    return chance.choice(chance.choice(possible)) if possible else None


def unrelated_value(target: Target, chance: random.Random) -> Change | None:
    key = chance.choice(list(target.spec["selector"]))
    return relabel(target, key, key, chance.choice(UNRELATED), "unrelated")


def target_port(target: Target, chance: random.Random) -> Change | None:
    ports = mappings(target.spec.get("ports"))
    if not ports:
        return None
    port, name = chance.choice(ports), chance.choice(UNRELATED)
    return Change(target.service, port, "targetPort", name, f"targetPort of port {port.get('port')} to {name}")


def probe_port(target: Target, chance: random.Random) -> Change | None:
    """Changes a readiness probe that asks a port. A workload without one is given one."""
    workload, name = target.selected.source, chance.choice(UNRELATED)
    words = f"readiness probe of {workload.kind} {workload.name} to port {name}"
    probes = [dig(c, "readinessProbe", how) for c in target.selected.containers for how in ("httpGet", "tcpSocket")]
    if asking := mappings(probes):
        return Change(workload, chance.choice(asking), "port", name, words)
    return Change(workload, target.selected.containers[0], "readinessProbe", {"tcpSocket": {"port": name}}, words)


# Each gives None for a Service that cannot have the fault.
FAULTS: dict[str, Callable[[Target, random.Random], Change | None]] = {
    "selector-slip": selector_slip,
    "unrelated-value": unrelated_value,
    "target-port": target_port,
    "probe-port": probe_port,
}
