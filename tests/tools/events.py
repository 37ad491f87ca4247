"""Write a protobuf watch of a generated cluster's pods to stdout.

Every pod is added, then turns not ready, then is written again with no change that matters, and then is deleted.
"""

import argparse
import sys

from cluster import Cluster
from messages import field


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    cluster = Cluster(args.pods, args.seed, one_namespace=False, unique_labels=False)
    pods = [value for key, value in cluster.records() if key.startswith("pods/")]
    # Any status but True is not ready, and one of the same length leaves the enclosing lengths right.
    ready, unready = (field(1, "Ready") + field(2, status) for status in ("True", "None"))
    for event, status in ("ADDED", ready), ("MODIFIED", unready), ("MODIFIED", unready), ("DELETED", unready):
        for pod in pods:
            frame = field(1, event) + field(2, field(1, pod.replace(ready, status)))
            sys.stdout.buffer.write(len(frame).to_bytes(4, "big") + frame)


if __name__ == "__main__":
    main()
