"""Print what a plugin module offers, as JSON: plugin.py MODULE CLUSTER.yaml

The result has `signatures`, and `answers`, which are pairs of a request's name and its answer.
"""

import json
import sys
from pathlib import Path
from typing import Any

from host import Headcount, HeadcountError
from wasmtime import Func

WEB = {"namespace": "shop", "name": "web"}
POD = {"namespace": "shop", "name": "web-0"}
EMPTY_LIST = b'{"metadata": {"resourceVersion": "1"}, "items": []}'


def signatures(module: Headcount) -> list[str]:
    """A module with an import, or another version of the interface, does not get this far."""
    found = []
    for name, export in module.exports.items():
        if isinstance(export, Func):
            kind = export.type(module.store)
            found.append(f"{name}({', '.join(map(str, kind.params))}) -> ({', '.join(map(str, kind.results))})")
    return found


class Conversation:
    """The requests of a host that was written for the release."""

    def __init__(self, path: str) -> None:
        self.module = Headcount(path)
        self.answers: list[tuple[str, Any]] = []

    def call(self, op: str, **fields: Any) -> Any:
        try:
            answer = self.module.call(op=op, **fields)
        except HeadcountError as error:
            sys.exit(f"the request {op} is refused: {error}")
        self.answers.append((op, answer))
        return answer

    def load(self, text: str) -> None:
        registry = {
            "name": "mine",
            "addresses": "pods",
            "metadata": {"site": "a"},
            "allowMassDelete": False,
            "reconcileIntervalMs": 60000,
        }
        debounce = {"windowMs": 1000, "minIntervalMs": 0, "holdZero": False}
        self.call("configure", seed=1, debounce=debounce, serviceAnnotations=["profile"], registries=[registry])
        self.call("load", text=text, name="cluster.yaml")
        stream = self.call("open", name="cluster.yaml", format="objects")
        self.module.feed(stream, text.encode())
        self.call("finish", stream=stream)
        self.call("discard", stream=self.call("open"))

    def publish(self) -> None:
        self.call("standby", now=0, standby=False)
        self.call("poll", now=1)
        self.call("replied", now=2, registry=0, reply={"found": [{"service": WEB, "count": 1}]})
        writes = self.call("poll", now=3)["jobs"][0]["job"]["writes"]
        outcomes: list[Any] = ["unchanged", {"conflict": "a"}, {"rejected": "b"}, {"failed": "c"}]
        outcomes += ["written"] * (len(writes) - len(outcomes))
        self.call("replied", now=4, registry=0, reply={"outcomes": outcomes})
        self.call("poll", now=10000)
        self.call("replied", now=10001, registry=0, reply={"failed": "down"})

    def ask(self) -> None:
        for op in ["status", "services", "pods", "check", "graph", "overview", "watch-services", "watch-pods"]:
            self.call(op)
        for op in ["service", "why", "service-map"]:
            self.call(op, **WEB)
        self.call("pod", **POD)
        self.call("ip", address="10.0.0.1")
        self.call("parse-selector", selector={"matchLabels": {"app": "web"}})
        self.call("matches", selector="app=web", labels={"app": "web"})
        self.call("targets", namespace="shop", service="web", port="http", family="IPv4", serviceSelector="app")
        self.call("targets", role="all-pods", labelSelector="app", includeNotReady=True)
        self.call("targets", **{"continue": self.call("targets", limit=1)["continue"]})
        for record_type in ["A", "SRV", "TXT", "AAAA"]:
            self.call("resolve", name="web.shop.svc.headcount.internal", type=record_type)

    def edit(self) -> None:
        self.call("configure", debounce={})
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": POD}
        self.call("apply", type="ADDED", object=pod, at=1)
        self.call("apply", type="ADDED", object={"apiVersion": "v1", "kind": "Service", "metadata": WEB}, at=1)
        self.call("write-status", **POD, pod={"status": {"phase": "Running"}}, at=2)
        self.call("suppose-service", **WEB, selector="app=web", at=3)
        self.call("suppose-pod", **POD, labels="app=web", ready=True, at=4)
        self.call("suppose-window", window="5s", at=5)

    def follow(self) -> None:
        self.call("configure", namespaces=["shop"], record=True)
        self.call("follow", once=False, json=True)
        broken, *others = [request["stream"] for request in self.call("poll", now=0)["http"]]
        self.call("ended", now=1, stream=broken, fault={"cause": "unreachable", "message": "refused"})
        for stream in others:
            self.call("responded", now=1, stream=stream, status=200, contentType="application/json")
            self.module.feed(stream, EMPTY_LIST, now=1)
            self.call("ended", now=1, stream=stream)
        self.call("poll", now=2)
        self.call("status")


def main(path: str, cluster: str) -> None:
    conversation = Conversation(path)
    conversation.load(Path(cluster).read_text())
    conversation.publish()
    conversation.ask()
    conversation.edit()
    conversation.follow()
    print(json.dumps({"signatures": signatures(conversation.module), "answers": conversation.answers}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
