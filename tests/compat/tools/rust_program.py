"""Print a Rust program that uses every public item of some crates, one on each line: rust_program.py RUSTDOC.json...

It compiles for as long as they stay compatible. cargo-semver-checks would miss a changed parameter or field type, and
cargo-public-api takes a type that moves to another private module for a new one.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rust_types import Json, Origin, Speller, UnnameableError, angled, parameter_names, turbofish, variant_of, where

# The compiler's own traits, and two that programs seldom lean on.
IGNORED_TRAITS = {"Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin", "RefUnwindSafe", "UnwindSafe"}
NO_GENERICS: Json = {"params": [], "where_predicates": []}


def origin_of(crate: Json, item_id: int) -> Origin:
    return tuple(crate["paths"][str(item_id)]["path"])


def exports(crates: dict[str, Json], crate: Json, module_id: int, prefix: str) -> Iterator[tuple[str, Origin]]:
    """Each public path under a module, with what it leads to."""
    for item_id in crate["index"][str(module_id)]["inner"]["module"]["items"]:
        item = crate["index"][str(item_id)]
        kind, content = variant_of(item["inner"])
        target = content["id"] if kind == "use" else item_id
        origin = origin_of(crate, target)
        path = f"{prefix}::{content['name'] if kind == 'use' else item['name']}"
        if crate["paths"][str(target)]["kind"] == "module":
            home = crates[origin[0]]
            is_glob = kind == "use" and content["is_glob"]
            yield from exports(crates, home, definition(home, origin)["id"], prefix if is_glob else path)
        else:
            yield path, origin


def definition(crate: Json, origin: Origin) -> Json:
    [item_id] = [item_id for item_id, summary in crate["paths"].items() if tuple(summary["path"]) == origin]
    return crate["index"][item_id]


def children(spell: Speller, ids: list[int | None]) -> list[Json]:
    """A private field of a tuple has no id."""
    return [spell.crate["index"][str(item_id)] for item_id in ids if item_id is not None]


def function(spell: Speller, generics: Json, parameters: str, rest: str) -> str:
    return f"fn f{angled(parameter_names(generics))}({parameters}){where(spell.conditions(generics))} {{ {rest} }}"


def call(spell: Speller, callee: str, content: Json, outer: Json) -> str:
    """A function with the same signature, which passes its arguments on."""
    names = parameter_names(outer, content["generics"])
    inputs = content["sig"]["inputs"]
    result = spell
    if inputs and inputs[0][0] == "self" and "borrowed_ref" in inputs[0][1]:
        result = replace(spell, elided_lifetime="'s")
        names.insert(0, "'s")
    parameters = [f"a{n}: {(result if name == 'self' else spell).type(ty)}" for n, (name, ty) in enumerate(inputs)]
    body = f"{callee}{turbofish(content['generics'])}({', '.join(f'a{n}' for n in range(len(inputs)))})"
    keyword = "const fn" if content["header"]["is_const"] else "fn"
    if content["header"]["is_async"]:
        keyword = "async fn"
        body += ".await"
    signature = f"{angled(names)}({', '.join(parameters)}){result.output(content['sig']['output'])}"
    return f"{keyword} f{signature}{where(spell.conditions(outer, content['generics']))} {{ {body} }}"


def shape(spell: Speller, path: str, item: Json, kind: Json) -> tuple[list[Json], str | None]:
    """The public fields of a struct or variant, and an expression that builds it, if outsiders can."""
    style, content = variant_of(kind)
    if content is None:
        fields = []
        is_closed = False
        expression = path
    elif style == "tuple":
        fields = children(spell, content)
        is_closed = None in content
        expression = f"{path}({', '.join('panic!()' for _ in fields)})"
    else:
        fields = children(spell, content["fields"])
        is_closed = content["has_stripped_fields"]
        expression = path + " { " + ", ".join(f"{field_name(field)}: panic!()" for field in fields) + " }"
    if is_closed or "non_exhaustive" in item["attrs"]:
        return fields, None
    return fields, expression


def field_name(field: Json) -> str:
    return f"r#{field['name']}" if field["name"] in ("continue", "match", "type") else str(field["name"])


def data_type(spell: Speller, path: str, item: Json) -> Iterator[str]:
    """Reads each field of a struct or enum, and builds or matches it whole where that is allowed."""
    kind, content = variant_of(item["inner"])
    generics = content["generics"]
    value = f"x: {path}{angled(parameter_names(generics))}"
    forms = {path: (item, content.get("kind"))}
    if kind == "enum":
        variants = children(spell, content["variants"])
        forms = {f"{path}::{each['name']}": (each, each["inner"]["variant"]["kind"]) for each in variants}
        if "non_exhaustive" not in item["attrs"] and not content["has_stripped_variants"]:
            arms = " ".join(f"{form} {{ .. }} => {{}}" for form in forms)
            yield function(spell, generics, value, f"match x {{ {arms} }}")
    for form, (holder, style) in forms.items():
        fields, expression = shape(spell, form, holder, style)
        if expression:
            yield function(spell, generics, f"mut {value}", f"x = {expression};")
        elif kind == "enum":
            yield function(spell, generics, value, f"matches!(x, {form} {{ .. }});")
        for field in fields:
            # The compiler shows only the part of a line around an error, so this names the field there.
            binding = f"{form.split('::')[-1]}_{field['name']}"
            # Unlike a reference, a pointer does not let a Box or an Arc pass for its content.
            check = f"let _: *const {spell.type(field['inner']['struct_field'])} = {binding};"
            pattern = f"{form} {{ {field_name(field)}: {binding}, .. }}"
            yield function(spell, generics, value, f"if let {pattern} = &x {{ {check} }}")


def trait(spell: Speller, path: str, content: Json) -> Iterator[str]:
    """Calls each method, and implements the trait with only what it requires."""
    if content["generics"]["params"]:
        raise NotImplementedError(f"cannot implement the generic trait {path}")
    user = replace(spell, self_type="This")
    bound = {"trait_bound": {"trait": {"id": content["id"], "args": None}, "generic_params": [], "modifier": "none"}}
    this = {"params": [{"name": "This", "kind": {"type": {"bounds": [bound]}}}], "where_predicates": []}
    required = []
    for member in children(spell, content["items"]):
        kind, inner = variant_of(member["inner"])
        if kind == "assoc_type":
            required.append(f"type {member['name']} = ();")
            continue
        yield call(user, f"<This as {path}>::{member['name']}", inner, this)
        if not inner["has_body"]:
            parameters = ", ".join(f"{name}: {spell.type(ty)}" for name, ty in inner["sig"]["inputs"])
            head = f"fn {member['name']}{angled(parameter_names(inner['generics']))}({parameters})"
            tail = spell.output(inner["sig"]["output"]) + where(spell.conditions(inner["generics"]))
            required.append(f"{head}{tail} {{ panic!() }}")
    # With `for`, the released supertraits are taken on trust.
    supertraits = [f"for<'a> Mine: {spell.bounds(content['bounds'])}"] if content["bounds"] else []
    yield f"struct Mine; impl {path} for Mine{where(supertraits)} {{ {' '.join(required)} }}"
    if content["is_dyn_compatible"]:
        yield f"fn f(_: &dyn {path}) {{}}"


def item_uses(spell: Speller, path: str, item: Json) -> Iterator[str]:
    kind, content = variant_of(item["inner"])
    match kind:
        case "function":
            yield call(spell, path, content, NO_GENERICS)
        case "struct" | "enum":
            yield from data_type(spell, path, item)
        case "trait":
            yield from trait(spell, path, {**content, "id": item["id"]})
        case "constant":
            yield f"const C: {spell.type(content['type'])} = {path};"
        case "type_alias":
            alias = path + angled(parameter_names(content["generics"]))
            yield function(
                spell, content["generics"], f"x: *mut {alias}", f"let _: *mut {spell.type(content['type'])} = x;"
            )
        case _:
            raise NotImplementedError(f"cannot use the {kind} {path}")


def impl_uses(spell: Speller, block: Json, bounds: dict[str, set[str]]) -> Iterator[str]:
    """The traits of a type without parameters go into `bounds`, so that they share a line."""
    if block["trait"] is not None:
        spell = replace(spell, elided_lifetime="'static")
    owner = spell.type(block["for"])
    spell = replace(spell, self_type=owner)
    generics = block["generics"]
    members = children(spell, block["items"])
    if block["trait"] is None:
        for member in members:
            kind, content = variant_of(member["inner"])
            if kind == "function":
                yield call(spell, f"<{owner}>::{member['name']}", content, generics)
            else:
                yield f"const C: {spell.type(content['type'])} = <{owner}>::{member['name']};"
    elif origin_of(spell.crate, block["trait"]["id"])[-1] not in IGNORED_TRAITS:
        types = [each for each in members if "assoc_type" in each["inner"]]
        constraints = tuple(f"{each['name']} = {spell.type(each['inner']['assoc_type']['type'])}" for each in types)
        bound = spell.path(block["trait"], constraints)
        names = angled(parameter_names(generics))
        if not names:
            bounds[owner].add(bound)
        else:
            # A bound with parameters is assumed, and so is proved only by a call.
            claim = f"{owner}: {bound}"
            wanted = f"fn g{names}(){where([claim, *spell.conditions(generics)])} {{}}"
            yield wanted + " " + function(spell, generics, "", f"g{turbofish(generics)}()")


def uses(crates: dict[str, Json]) -> Iterator[str]:
    paths = [each for name, crate in crates.items() for each in exports(crates, crate, crate["root"], name)]
    public_paths: dict[Origin, str] = {}
    for path, origin in paths:
        public_paths.setdefault(origin, path)
    for path, origin in paths:
        yield f"use {path};"
        if origin[0] in crates:
            home = crates[origin[0]]
            if public_paths[origin] == path or "function" in definition(home, origin)["inner"]:
                yield from item_uses(Speller(home, public_paths), path, definition(home, origin))
    bounds: dict[str, set[str]] = defaultdict(set)
    for crate in crates.values():
        spell = Speller(crate, public_paths)
        for item in crate["index"].values():
            block = item["inner"].get("impl")
            if block is None or block["blanket_impl"] or block["is_negative"]:
                continue
            try:
                yield from impl_uses(spell, block, bounds)
            except UnnameableError as error:
                print(f"left out: an impl that names {error}", file=sys.stderr)
    for owner, traits in bounds.items():
        yield f"fn f() where {owner}: {' + '.join(sorted(traits))} {{}}"


def main(files: list[str]) -> None:
    crates = {Path(file).stem: json.loads(Path(file).read_text()) for file in files}
    print("// Written by `cargo xtask compat --record`. See docs/compatibility.md.")
    for line in sorted(set(uses(crates))):
        print(f"const _: () = {{ {line} }};")


if __name__ == "__main__":
    main(sys.argv[1:])
