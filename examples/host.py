"""`host.py headcount.wasm cluster.json` prints each Service's ready backends. It needs `pip install wasmtime`."""

import json
import sys
from typing import Any, cast

from wasmtime import Instance, Module, Store


class HeadcountError(Exception):
    """A refused request. The module is as it was."""


class Headcount:
    def __init__(self, path: str) -> None:
        self.store = Store()
        instance = Instance(self.store, Module.from_file(self.store.engine, path), [])
        self.exports = cast(Any, instance.exports(self.store))
        if self.exports["headcount_abi_version"](self.store) != 1:
            raise HeadcountError("the module has another version of the interface")

    def call(self, **request: Any) -> Any:
        return self.exchange("headcount_call", json.dumps(request).encode())

    def feed(self, stream: int, chunk: bytes, now: int = 0) -> None:
        self.exchange("headcount_feed", chunk, now, stream)

    def exchange(self, function: str, data: bytes, *first_arguments: int) -> Any:
        store, memory, free = self.store, self.exports["memory"], self.exports["headcount_free"]
        # wasmtime gives signed numbers, and addresses are unsigned.
        buffer = self.exports["headcount_alloc"](store, len(data))
        if buffer and data:
            memory.write(store, data, buffer & 0xFFFFFFFF)
        packed = self.exports[function](store, *first_arguments, buffer, len(data))
        start, length = (packed >> 32) & 0xFFFFFFFF, packed & 0xFFFFFFFF
        answer = json.loads(memory.read(store, start, start + length))
        free(store, buffer, len(data))
        free(store, packed >> 32, length)
        if "error" in answer:
            raise HeadcountError(answer["error"]["message"])
        return answer["ok"]


def main(module: str, path: str) -> None:
    headcount = Headcount(module)
    stream = headcount.call(op="open", name=path)
    with open(path, "rb") as file:
        while chunk := file.read(1 << 18):
            headcount.feed(stream, chunk)
    headcount.call(op="finish", stream=stream)
    for service in headcount.call(op="services")["items"]:
        print(f"{service['namespace']}/{service['name']}: {service['ready']} ready")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        main(sys.argv[1], sys.argv[2])
    except HeadcountError as error:
        sys.exit(f"error: {error}")
