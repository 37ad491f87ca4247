"""A scratch copy of a file or folder of manifests, whose objects can be read and changed."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml


class Loader(yaml.CSafeLoader):
    """Reads dates and a bare `=` as text, as kubectl does."""


class Dumper(yaml.CSafeDumper):
    """Quotes all text, since kubectl and PyYAML disagree on which bare words are numbers and booleans."""


for tag in ("timestamp", "value"):
    Loader.add_constructor(f"tag:yaml.org,2002:{tag}", lambda _, node: node.value)
Dumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"'))


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mappings(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


@dataclass(eq=False)
class Object:
    file: Path
    body: dict[str, Any]

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def name(self) -> str:
        return str(dig(self.body, "metadata", "name") or "")

    @property
    def namespace(self) -> str:
        return str(dig(self.body, "metadata", "namespace") or "default")


class Copy:
    """Keeps the names and the layout of the files, which tell alternatives from parts of one whole."""

    def __init__(self, original: Path, folder: Path) -> None:
        folder.mkdir()
        self.path = folder / original.name
        if original.is_dir():
            shutil.copytree(original, self.path, copy_function=shutil.copyfile, ignore_dangling_symlinks=True)
            found = sorted(self.path.rglob("*"))
            files = [f for f in found if f.suffix in (".yaml", ".yml", ".json") and f.is_file() and not is_template(f)]
        else:
            files = [Path(shutil.copyfile(original, self.path))]
        self.documents = {file: read(file) for file in files}
        self.objects = [Object(file, body) for file in files for body in objects_in(self.documents[file])]

    def reduce(self) -> bool:
        """Drops the bulk that says nothing of backends, and keeps every object. Returns whether there was any."""
        files = {each.file for each in self.objects if drop_bulk(each)}
        for file in files:
            self.write(file)
        return bool(files)

    @contextmanager
    def changed(self, within: Object, mapping: dict[str, Any], key: str, value: Any) -> Iterator[None]:
        """Sets one key of a mapping in an object, for the length of the block."""
        text, entries = within.file.read_bytes(), dict(mapping)
        mapping[key] = value
        self.write(within.file)
        try:
            yield
        finally:
            mapping.clear()
            mapping.update(entries)
            within.file.write_bytes(text)

    def write(self, file: Path) -> None:
        documents = self.documents[file]
        if file.suffix == ".json":
            text = "\n".join(json.dumps(document, indent=2) for document in documents)
        else:
            text = yaml.dump_all(documents, Dumper=Dumper, sort_keys=False, width=1 << 30)
        file.write_text(text, encoding="utf-8")


def is_template(file: Path) -> bool:
    return any(folder.name == "templates" and (folder.parent / "Chart.yaml").exists() for folder in file.parents)


def read(file: Path) -> list[Any]:
    """A file that PyYAML cannot read has no documents here, so it stays as it is."""
    try:
        documents = [document for document in yaml.load_all(file.read_bytes(), Loader) if document is not None]
        # JSON has no aliases. With one, a change to a selector would change the pods' labels too.
        return [fill_parameters(document) for document in json.loads(json.dumps(documents))]
    except (yaml.YAMLError, TypeError, ValueError):
        return []


def fill_parameters(document: Any) -> Any:
    """Gives an OpenShift Template's parameters their defaults, so that its Services have their real names."""
    if dig(document, "kind") != "Template":
        return document
    values = {p.get("name"): str(p["value"]) for p in mappings(document.get("parameters")) if p.get("value")}

    def fill(reference: re.Match[str]) -> str:
        return json.dumps(values.get(reference[1], reference[0]))[1:-1]

    return json.loads(re.sub(r"\$\{(\w+)\}", fill, json.dumps(document)))


def objects_in(documents: Any) -> Iterator[dict[str, Any]]:
    for document in mappings(documents):
        kind = document.get("kind")
        if kind == "Template":
            yield from objects_in(document.get("objects"))
        elif isinstance(kind, str) and kind.endswith("List") and "items" in document:
            yield from objects_in(document["items"])
        elif isinstance(kind, str):
            yield document


def drop_bulk(each: Object) -> bool:
    if each.kind == "CustomResourceDefinition":
        holders = [dig(each.body, "spec"), *mappings(dig(each.body, "spec", "versions"))]
        keys = ["schema", "validation", "additionalPrinterColumns"]
    elif each.kind in ("ConfigMap", "Secret"):
        holders, keys = [each.body], ["data", "binaryData", "stringData"]
    elif each.kind == "PrometheusRule":
        holders, keys = [dig(each.body, "spec")], ["groups"]
    else:
        return False
    dropped = [holder.pop(key, None) for holder in mappings(holders) for key in keys]
    return any(dropped)
