"""Fill the etcd of an empty control plane with a generated cluster, and print what should be counted.

The output is a JSON object from "namespace/name" to each Service's ready backends. Objects go straight into etcd, far
quicker than through the API server, so up to 100 share a resourceVersion. Stop the API server first, and leave the
garbage collector off afterwards: the pods' ReplicaSets do not exist.
"""

import argparse
import base64
import http.client
import itertools
import json
import sys
from collections.abc import Iterator

from cluster import Cluster
from messages import Record


def store(port: int, records: Iterator[Record]) -> None:
    etcd = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    while batch := list(itertools.islice(records, 100)):
        puts = [
            {
                "request_put": {
                    "key": base64.b64encode(f"/registry/{k}".encode()).decode(),
                    "value": base64.b64encode(v).decode(),
                }
            }
            for k, v in batch
        ]
        etcd.request("POST", "/v3/kv/txn", json.dumps({"success": puts}).encode())
        reply = etcd.getresponse()
        body = reply.read()
        if reply.status != 200:
            sys.exit(f"etcd refused a transaction: {body.decode()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--etcd-port", type=int, required=True, help="etcd's client port on 127.0.0.1")
    parser.add_argument("--pods", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--one-namespace", action="store_true", help="put everything in one namespace")
    parser.add_argument("--unique-labels", action="store_true", help="give each pod a label of its own")
    args = parser.parse_args()
    if args.pods < 1:
        parser.error("--pods must be at least 1")
    cluster = Cluster(args.pods, args.seed, args.one_namespace, args.unique_labels)
    store(args.etcd_port, cluster.records())
    json.dump(cluster.expected, sys.stdout, sort_keys=True)


if __name__ == "__main__":
    main()
