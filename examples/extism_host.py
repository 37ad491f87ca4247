"""`extism_host.py headcount-extism.wasm cluster.json` prints each Service's ready backends.

It needs `pip install extism`.
"""

import json
import struct
import sys
from typing import Any

import extism

if len(sys.argv) != 3:
    sys.exit(__doc__)
module, path = sys.argv[1:]
plugin = extism.Plugin({"wasm": [{"path": module}]})


def exchange(function: str, data: bytes) -> Any:
    answer = json.loads(plugin.call(function, data))
    if "error" in answer:
        sys.exit(f"error: {answer['error']['message']}")
    return answer["ok"]


def call(**request: Any) -> Any:
    return exchange("headcount_call", json.dumps(request).encode())


stream = call(op="open", name=path)
with open(path, "rb") as file:
    while chunk := file.read(1 << 18):
        exchange("headcount_feed", struct.pack("<QI", 0, stream) + chunk)
call(op="finish", stream=stream)
for service in call(op="services")["items"]:
    print(f"{service['namespace']}/{service['name']}: {service['ready']} ready")
