"""A realistic cluster, generated from a seed.

N pods with a sidecar (3% not ready, 1% terminating), N/15 Services of skewed size (8% are a headless twin of another,
2% select nothing), their EndpointSlices, N/500 namespaces and N/30 Nodes in 3 zones. Every address is made up.
"""

import itertools
import random
import uuid
from collections.abc import Iterator
from ipaddress import IPv4Address
from typing import Any

from messages import Map, Message, Record, encode, field, managed, record
from pods import pod_spec

EPOCH = 1_750_000_000
APPS = [
    "api",
    "web",
    "worker",
    "cache",
    "search",
    "billing",
    "auth",
    "gateway",
    "catalog",
    "orders",
    "mailer",
    "ledger",
]
CONDITIONS = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]


class Cluster:
    def __init__(self, pods: int, seed: int, one_namespace: bool, unique_labels: bool) -> None:
        self.namespaces, self.unique_labels = 1 if one_namespace else max(1, pods // 500), unique_labels
        self.pods, self.rng = pods, random.Random(seed)
        self.nodes = [
            (f"node-{i:05}", f"zone-{'abc'[i % 3]}", str(IPv4Address("10.0.0.1") + i))
            for i in range(max(3, pods // 30))
        ]
        self.pod_ips = map(IPv4Address, itertools.count(int(IPv4Address("10.128.0.1"))))
        self.service_ips = map(IPv4Address, itertools.count(int(IPv4Address("10.96.1.1"))))
        self.expected: dict[str, int] = {}

    def uid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def suffix(self, length: int) -> str:
        return "".join(self.rng.choices("bcdfghjklmnpqrstvwxz2456789", k=length))

    def names(self, prefix: str, count: int) -> list[str]:
        names: set[str] = set()
        while len(names) < count:
            names.add(prefix + self.suffix(5))
        return sorted(names)

    def meta(self, name: str, namespace: str | None = None, **extra: Any) -> Message:
        created = dict(seconds_1=EPOCH + self.rng.randrange(10**6))
        return dict(name_1=name, namespace_3=namespace, uid_5=self.uid(), creationTimestamp_8=created, **extra)

    def records(self) -> Iterator[Record]:
        rng, namespaces = self.rng, [f"team-{i:03}" for i in range(self.namespaces)]
        for name in namespaces:
            yield record(
                f"namespaces/{name}",
                "v1",
                "Namespace",
                metadata_1=self.meta(name),
                spec_2=dict(finalizers_1=["kubernetes"]),
                status_3=dict(phase_1="Active"),
            )
        for name, zone, _ in self.nodes:
            labels = Map({"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": zone})
            yield record(
                f"minions/{name}",
                "v1",
                "Node",
                metadata_1=self.meta(name, labels_11=labels),
                status_3=dict(conditions_4=[dict(type_1="Ready", status_2="True")]),
            )
        services = max(1, self.pods // 15)
        twins, empty = services * 8 // 100, services * 2 // 100
        sizes = [1] * (services - twins - empty)
        weights = [1 / (rank + 2) for rank in range(len(sizes))]  # Zipf
        for i in rng.choices(range(len(sizes)), weights, k=self.pods - len(sizes)):
            sizes[i] += 1
        twinned = set(rng.sample(range(len(sizes)), twins))
        for i, size in enumerate(sizes + [0] * empty):
            namespace, app, endpoints = rng.choice(namespaces), rng.choice(APPS), []
            selector = Map({"app.kubernetes.io/name": app, "app.kubernetes.io/instance": f"{app}-{i}"})
            for pod, endpoint in self.deployment(namespace, f"{app}-{i}", selector, size):
                endpoints.append(endpoint)
                yield pod
            yield from self.service(namespace, f"{app}-{i}", selector, endpoints, str(next(self.service_ips)))
            if i in twinned:
                yield from self.service(namespace, f"{app}-{i}-headless", selector, endpoints, "None")

    def deployment(self, namespace: str, name: str, selector: Map, size: int) -> Iterator[tuple[Record, Message]]:
        rng, revision, version = self.rng, self.suffix(10), f"1.{self.rng.randrange(40)}.0"
        labels = Map(
            selector
            | {
                "app.kubernetes.io/version": version,
                "app.kubernetes.io/managed-by": "Helm",
                "pod-template-hash": revision,
                "env": "prod" if rng.random() < 0.9 else "staging",
            }
            | dict(rng.sample([("tier", "backend"), ("mesh", "enabled")], rng.randrange(3)))
        )
        owner = dict(
            kind_1="ReplicaSet",
            name_3=f"{name}-{revision}",
            uid_4=self.uid(),
            apiVersion_5="apps/v1",
            controller_6=True,
            blockOwnerDeletion_7=True,
        )
        template: Message = dict(
            generateName_2=f"{name}-{revision}-",
            labels_11=labels,
            ownerReferences_13=[owner],
            annotations_12=Map({"checksum/config": rng.randbytes(32).hex()}),
        )
        spec = pod_spec(name, version)
        spec_bytes, template_bytes, managers = encode(spec), encode(template), None
        images = [
            (c["name_1"], c["image_2"], f"{c['image_2'].split(':')[0]}@sha256:{rng.randbytes(32).hex()}")
            for c in spec["containers_2"]
        ]
        for pod_name in self.names(template["generateName_2"], size):
            meta, ip, (node, zone, host), roll = (
                self.meta(pod_name, namespace),
                str(next(self.pod_ips)),
                rng.choice(self.nodes),
                rng.random(),
            )
            serving, terminating, at = roll >= 0.03, roll >= 0.99, meta["creationTimestamp_8"]
            if terminating:
                meta |= dict(
                    deletionTimestamp_9=dict(seconds_1=at["seconds_1"] + 3600), deletionGracePeriodSeconds_10=30
                )
            status = dict(
                phase_1="Running",
                hostIP_5=host,
                podIP_6=ip,
                startTime_7=at,
                qosClass_9="Burstable",
                podIPs_12=[dict(ip_1=ip)],
                hostIPs_16=[dict(ip_1=host)],
                conditions_2=[
                    dict(type_1=c, status_2=str(serving or not c.endswith("Ready")), lastTransitionTime_4=at)
                    for c in CONDITIONS
                ],
                containerStatuses_8=[
                    dict(
                        name_1=n,
                        state_2=dict(running_2=dict(startedAt_1=at)),
                        ready_4=serving,
                        image_6=image,
                        imageID_7=digest,
                        containerID_8=f"containerd://{rng.randbytes(32).hex()}",
                        started_9=True,
                    )
                    for n, image, digest in images
                ],
            )
            managers = managers or field(
                17,
                [
                    managed("kube-controller-manager", at, metadata=template, spec=spec),
                    managed(
                        "kubelet",
                        at,
                        "status",
                        status=status | dict(containerStatuses_8=[], podIPs_12=[], hostIPs_16=[]),
                    ),
                ],
            )
            if self.unique_labels:
                meta["labels_11"] = Map({"statefulset.kubernetes.io/pod-name": pod_name})
            yield (
                record(
                    f"pods/{namespace}/{pod_name}",
                    "v1",
                    "Pod",
                    metadata_1=encode(meta) + template_bytes + managers,
                    spec_2=spec_bytes + field(10, node),
                    status_3=status,
                ),
                dict(
                    addresses_1=[ip],
                    conditions_2=dict(
                        ready_1=serving and not terminating, serving_2=serving, terminating_3=terminating
                    ),
                    targetRef_4=dict(kind_1="Pod", namespace_2=namespace, name_3=pod_name, uid_4=meta["uid_5"]),
                    nodeName_6=node,
                    zone_7=zone,
                ),
            )

    def service(self, namespace: str, name: str, selector: Map, endpoints: list[Message], ip: str) -> Iterator[Record]:
        self.expected[f"{namespace}/{name}"] = sum(e["conditions_2"]["ready_1"] for e in endpoints)
        labels = Map(
            selector
            | {
                "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io",
                "kubernetes.io/service-name": name,
            }
        )
        if ip == "None":
            labels["service.kubernetes.io/headless"] = ""
        else:  # without its IPAddress the API server repairs each Service before it becomes ready
            allocator = Map(
                {
                    "ipaddress.kubernetes.io/ip-family": "IPv4",
                    "ipaddress.kubernetes.io/managed-by": "ipallocator.k8s.io",
                }
            )
            yield record(
                f"ipaddresses/{ip}",
                "networking.k8s.io/v1",
                "IPAddress",
                metadata_1=self.meta(ip, labels_11=allocator),
                spec_2=dict(parentRef_1=dict(resource_2="services", namespace_3=namespace, name_4=name)),
            )
        meta = self.meta(name, namespace, labels_11=selector)
        at = meta["creationTimestamp_8"]
        spec = dict(
            ports_1=[dict(name_1="http", protocol_2="TCP", port_3=80, targetPort_4=field(1, 1) + field(3, "http"))],
            selector_2=selector,
            clusterIP_3=ip,
            type_4="ClusterIP",
            ipFamilyPolicy_17="SingleStack",
            clusterIPs_18=[ip],
            ipFamilies_19=["IPv4"],
        )
        meta["managedFields_17"] = managed("helm", at, metadata=dict(labels_11=selector), spec=spec)
        yield record(f"services/specs/{namespace}/{name}", "v1", "Service", metadata_1=meta, spec_2=spec)
        owner = dict(
            kind_1="Service",
            name_3=name,
            uid_4=meta["uid_5"],
            apiVersion_5="v1",
            controller_6=True,
            blockOwnerDeletion_7=True,
        )
        template = dict(generateName_2=f"{name}-", generation_7=1, labels_11=labels, ownerReferences_13=[owner])
        manager = managed(
            "kube-controller-manager",
            at,
            "",
            "discovery.k8s.io/v1",
            metadata=template,
            addressType="",
            endpoints="",
            ports="",
        )
        for i, slice_name in enumerate(self.names(f"{name}-", max(1, -(-len(endpoints) // 100)))):
            yield record(
                f"endpointslices/{namespace}/{slice_name}",
                "discovery.k8s.io/v1",
                "EndpointSlice",
                metadata_1=self.meta(slice_name, namespace, managedFields_17=manager, **template),
                endpoints_2=endpoints[i * 100 :][:100],
                ports_3=[dict(name_1="http", protocol_2="TCP", port_3=8080)] if endpoints else [],
                addressType_4="IPv4",
            )
