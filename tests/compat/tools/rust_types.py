"""Spells the types of rustdoc's JSON as a program outside the crate must."""

from dataclasses import dataclass
from typing import Any

Json = Any
# Where an item is defined, private modules included. It is the same in the JSON of every crate.
Origin = tuple[str, ...]

FACADES = {"alloc": "std", "core": "std", "serde_core": "serde", "kube_client": "kube"}


class UnnameableError(Exception):
    """No program outside the crate can write this type."""


def variant_of(value: Json) -> tuple[str, Json]:
    """The name and the content of one of rustdoc's enums."""
    if isinstance(value, str):
        return value, None
    [(name, content)] = value.items()
    return name, content


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


@dataclass
class Speller:
    crate: Json
    public_paths: dict[Origin, str]
    self_type: str = "Self"
    elided_lifetime: str = "'_"

    def name(self, item_id: int) -> str:
        if str(item_id) not in self.crate["paths"]:
            raise UnnameableError(item_id)
        origin = tuple(self.crate["paths"][str(item_id)]["path"])
        if origin in self.public_paths:
            return self.public_paths[origin]
        if origin[0].startswith("headcount"):
            raise UnnameableError(origin)
        crate = FACADES.get(origin[0], origin[0])
        if crate == "std":
            return f"std::{origin[1]}::{origin[-1]}"
        if origin[-1] == "DeserializeOwned":
            return "serde::de::DeserializeOwned"
        return f"{crate}::{origin[-1]}"

    def lifetime(self, name: str | None) -> str:
        return self.elided_lifetime if name is None or name == "'_" else name

    def path(self, path: Json, constraints: tuple[str, ...] = ()) -> str:
        name = self.name(path["id"])
        if path["args"] is None:
            return name + angled(list(constraints))
        style, arguments = variant_of(path["args"])
        if style == "parenthesized":
            inputs = ", ".join(self.type(each) for each in arguments["inputs"])
            return f"{name}({inputs}){self.output(arguments['output'])}"
        parts = []
        for argument in arguments["args"]:
            parts.append(self.lifetime(argument["lifetime"]) if "lifetime" in argument else self.type(argument["type"]))
        for constraint in arguments["constraints"]:
            parts.append(f"{constraint['name']} = {self.type(constraint['binding']['equality']['type'])}")
        return name + angled([*parts, *constraints])

    def output(self, output: Json) -> str:
        return "" if output is None else f" -> {self.type(output)}"

    def type(self, described: Json) -> str:
        kind, content = variant_of(described)
        match kind:
            case "resolved_path":
                return self.path(content)
            case "generic" | "primitive":
                return self.self_type if content == "Self" else str(content)
            case "borrowed_ref":
                lifetime = self.lifetime(content["lifetime"])
                prefix = "&" if lifetime == "'_" else f"&{lifetime} "
                return prefix + ("mut " if content["is_mutable"] else "") + self.type(content["type"])
            case "tuple":
                return "(" + " ".join(f"{self.type(each)}," for each in content) + ")"
            case "slice":
                return f"[{self.type(content)}]"
            case "array":
                return f"[{self.type(content['type'])}; {content['len']}]"
            case "impl_trait":
                return f"impl {self.bounds(content)}"
            case "dyn_trait":
                parts = [self.path(each["trait"]) for each in content["traits"]]
                if content["lifetime"]:
                    parts.append(content["lifetime"])
                return f"(dyn {' + '.join(parts)})"
            case "qualified_path":
                return f"<{self.type(content['self_type'])} as {self.path(content['trait'])}>::{content['name']}"
            case _:
                raise NotImplementedError(f"cannot spell {described}")

    def bounds(self, bounds: list[Json]) -> str:
        parts = []
        for bound in bounds:
            kind, content = variant_of(bound)
            if kind == "outlives":
                parts.append(self.lifetime(content))
            elif kind == "trait_bound":
                binder = angled([each["name"] for each in content["generic_params"]])
                maybe = "?" if content["modifier"] == "maybe" else ""
                parts.append((f"for{binder} " if binder else "") + maybe + self.path(content["trait"]))
        return " + ".join(parts)

    def conditions(self, *scopes: Json) -> list[str]:
        """Every bound of these generics, as the parts of a `where` clause."""
        parts = []
        for generics in scopes:
            for parameter in named_parameters(generics):
                if bounds := parameter["kind"].get("type", {}).get("bounds"):
                    parts.append(f"{parameter['name']}: {self.bounds(bounds)}")
            for predicate in generics["where_predicates"]:
                kind, content = variant_of(predicate)
                if kind == "lifetime_predicate":
                    parts.append(f"{content['lifetime']}: {' + '.join(content['outlives'])}")
                else:
                    parts.append(f"{self.type(content['type'])}: {self.bounds(content['bounds'])}")
        return parts


def named_parameters(generics: Json) -> list[Json]:
    """Leaves out those that stand for an `impl Trait` argument."""
    return [each for each in generics["params"] if not each["kind"].get("type", {}).get("is_synthetic")]


def parameter_names(*scopes: Json) -> list[str]:
    """With the lifetimes first, as Rust wants them."""
    names = [each["name"] for generics in scopes for each in named_parameters(generics)]
    return sorted(names, key=lambda name: not name.startswith("'"))


def turbofish(generics: Json) -> str:
    types = [name for name in parameter_names(generics) if not name.startswith("'")]
    return f"::{angled(types)}" if types else ""


def where(conditions: list[str]) -> str:
    return f" where {', '.join(conditions)}" if conditions else ""
