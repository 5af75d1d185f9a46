"""Turns rustdoc's JSON into lines that each state one fact about a public item.

A line says only what a program can rely on, so an addition to the API removes no line. Private
paths and the names of parameters never appear.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

Json = Any

PRIVATE = "(private)"
# Programs cannot rely on these: Drop can move to a field, and the others are unstable.
IGNORED_TRAITS = {
    "Drop",
    "Freeze",
    "UnsafeUnpin",
    "StructuralPartialEq",
    "TrivialClone",
}
# Without its module, such a name is ambiguous.
COMMON_NAMES = {"Error", "Result", "Write", "Iter", "IntoIter", "Ordering"}


def tagged(value: Json) -> tuple[str, Json]:
    """The variant and the contents of a Rust enum."""
    if isinstance(value, str):
        return value, None
    [(tag, contents)] = value.items()
    return tag, contents


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


class Api:
    """One build of the crate. An item with several paths goes by one of `released_paths`."""

    def __init__(self, crate: Json, released_paths: set[str]) -> None:
        self.crate = crate
        self.self_type = ""
        exports = sorted(
            self.exports(self.item(crate["root"]), ""),
            key=lambda it: (it[0] not in released_paths, it[0].count("::"), it[0]),
        )
        self.names: dict[int, str] = {}
        for path, item_id in exports:
            self.names.setdefault(item_id, path)
        self.lines: set[str] = set()
        for path, item_id in exports:
            self.self_type = ""
            if str(item_id) not in crate["index"]:
                self.lines.add(f"{path}: {crate['paths'][str(item_id)]['kind']}")
            elif path != self.names[item_id]:
                self.lines.add(f"{path}: same as {self.names[item_id]}")
            else:
                facts = self.facts(self.item(item_id))
                self.lines.update(path + fact for fact in facts)

    def item(self, item_id: int) -> Json:
        return self.crate["index"][str(item_id)]

    def exports(self, module: Json, prefix: str) -> Iterator[tuple[str, int]]:
        for item_id in module["inner"]["module"]["items"]:
            item = self.item(item_id)
            use = item["inner"].get("use")
            name = use["name"] if use else item["name"]
            target_id = use["id"] if use else item_id
            target = self.crate["index"].get(str(target_id))
            if use and use["is_glob"]:
                yield from self.exports(target, prefix)
                continue
            yield prefix + name, target_id
            if target and "module" in target["inner"]:
                yield from self.exports(target, f"{prefix}{name}::")

    # Facts. Each is the rest of a line, after the item's path.

    def facts(self, item: Json) -> Iterator[str]:
        kind, it = tagged(item["inner"])
        is_exhaustive = "non_exhaustive" not in item["attrs"]
        match kind:
            case "module" | "macro":
                yield f": {kind}"
            case "function":
                yield f": {self.function(it['header'], it['sig'], it['generics'])}"
                if it["header"]["is_const"]:
                    yield ": is const"
            case "constant" | "static" | "assoc_const":
                yield f": {kind} {self.type(it['type'])}"
            case "type_alias" | "assoc_type":
                parameters, where = self.generics(it["generics"])
                bounds = f": {self.bounds(it['bounds'])}" if it.get("bounds") else ""
                value = f" = {self.type(it['type'])}" if it["type"] else ""
                yield f": type{parameters}{bounds}{value}{where}"
            case "struct_field":
                yield f": field {self.type(it)}"
            case "struct":
                yield ": struct" + "".join(self.generics(it["generics"]))
                yield from self.fields(it["kind"], is_exhaustive)
            case "variant":
                yield ": variant"
                yield from self.fields(it["kind"], is_exhaustive)
            case "enum":
                yield ": enum" + "".join(self.generics(it["generics"]))
                yield from self.variants(it, is_exhaustive)
            case "trait":
                yield from self.trait(it)
            case _:
                raise NotImplementedError(f"an item of kind {kind}")
        if kind in ("struct", "enum", "trait"):
            for impl_id in it.get("impls") or it.get("implementations", []):
                yield from self.impl(self.item(impl_id)["inner"]["impl"])

    def members(self, ids: Iterable[int]) -> Iterator[str]:
        for member in map(self.item, ids):
            yield from (f"::{member['name']}{fact}" for fact in self.facts(member))

    def fields(self, shape: Json, is_exhaustive: bool) -> Iterator[str]:
        _, it = tagged(shape)
        if isinstance(it, dict):
            ids, is_whole = it["fields"], not it["has_stripped_fields"]
        else:
            ids = [field for field in it or [] if field is not None]
            is_whole = len(ids) == len(it or [])
        yield from self.members(ids)
        if is_exhaustive and is_whole:
            names = ", ".join(sorted(self.item(field)["name"] for field in ids))
            yield f": has exactly the fields {names}" if ids else ": has no fields"

    def variants(self, enum: Json, is_exhaustive: bool) -> Iterator[str]:
        yield from self.members(enum["variants"])
        variants = {it["name"]: it["inner"] for it in map(self.item, enum["variants"])}
        if is_exhaustive and not enum["has_stripped_variants"]:
            yield f": has exactly the variants {', '.join(sorted(variants))}"
        if all(it["variant"]["kind"] == "plain" for it in variants.values()):
            number = 0
            for name, it in variants.items():
                if it["variant"]["discriminant"]:
                    number = int(it["variant"]["discriminant"]["value"])
                yield f"::{name}: casts to {number}"
                number += 1

    def trait(self, trait: Json) -> Iterator[str]:
        parameters, where = self.generics(trait["generics"])
        unsafe = "unsafe " if trait["is_unsafe"] else ""
        supertraits = [self.bounds([bound]) for bound in trait["bounds"]]
        yield f": {unsafe}trait{parameters}{where}"
        yield from (f": implies {it}" for it in supertraits if it != PRIVATE)
        yield from self.members(trait["items"])
        if self.is_sealed(trait):
            return
        if trait["is_dyn_compatible"]:
            yield ": can be dyn"
        yield ": can be implemented"
        yield from (f": requires {it}" for it in supertraits)
        for member in map(self.item, trait["items"]):
            kind, it = tagged(member["inner"])
            default = {"function": "has_body", "assoc_type": "type"}.get(kind, "value")
            if not it[default]:
                yield f": requires {member['name']}"

    def is_sealed(self, trait: Json) -> bool:
        paths = [
            it["trait_bound"]["trait"] for it in trait["bounds"] if "trait_bound" in it
        ]
        for path in paths:
            if self.name(path["id"]) == PRIVATE:
                return True
            if path["id"] in self.names and self.is_sealed(
                self.item(path["id"])["inner"]["trait"]
            ):
                return True
        return False

    def impl(self, impl: Json) -> Iterator[str]:
        if impl["blanket_impl"] or impl["is_negative"]:
            return
        self.self_type = ""
        target = self.type(impl["for"])
        parameters, where = self.generics(impl["generics"])
        if not impl["trait"]:
            self.self_type = target
            has_type_arguments = re.search(r"(<|, )[^']", target)
            block = (
                f", in impl{parameters} {target}{where}" if has_type_arguments else ""
            )
            yield from (fact + block for fact in self.members(impl["items"]))
            return
        trait = self.path(impl["trait"])
        if trait in IGNORED_TRAITS or PRIVATE in trait + target:
            return
        head = f": impl{parameters} {trait} for {target}{where}"
        yield head
        for member in map(self.item, impl["items"]):
            if "assoc_type" in member["inner"]:
                yield from (
                    f"{head}, {member['name']}{it}" for it in self.facts(member)
                )

    # Syntax.

    def name(self, item_id: int) -> str:
        if item_id in self.names:
            return self.names[item_id]
        summary = self.crate["paths"].get(str(item_id))
        if not summary or summary["crate_id"] == 0:
            return PRIVATE
        # Other crates move their items between private modules too.
        crate, *modules, name = summary["path"]
        if crate not in ("std", "core", "alloc"):
            return "::".join([crate, *modules[:1], name])
        if name in COMMON_NAMES and modules != ["result"]:
            return f"{modules[0]}::{name}"
        return str(name)

    def path(self, path: Json) -> str:
        return self.name(path["id"]) + self.arguments(path["args"])

    def arguments(self, arguments: Json) -> str:
        if not arguments:
            return ""
        kind, it = tagged(arguments)
        if kind == "parenthesized":
            return self.call(map(self.type, it["inputs"]), it["output"])
        parts = [self.term(argument) for argument in it["args"]]
        for constraint in it["constraints"]:
            kind, value = tagged(constraint["binding"])
            rest = (
                f" = {self.term(value)}"
                if kind == "equality"
                else f": {self.bounds(value)}"
            )
            parts.append(constraint["name"] + rest)
        return angled(parts)

    def term(self, term: Json) -> str:
        kind, it = tagged(term)
        if kind == "type":
            return self.type(it)
        return str(it if kind == "lifetime" else it["expr"])

    def call(self, inputs: Iterable[str], output: Json) -> str:
        return f"({', '.join(inputs)})" + (f" -> {self.type(output)}" if output else "")

    def function(self, header: Json, signature: Json, generics: Json) -> str:
        words = "".join(
            f"{word} " for word in ("async", "unsafe") if header[f"is_{word}"]
        )
        inputs = [
            ("self: " if name == "self" else "") + self.type(ty)
            for name, ty in signature["inputs"]
        ]
        parameters, where = self.generics(generics)
        return f"{words}fn{parameters}{self.call(inputs, signature['output'])}{where}"

    def bounds(self, bounds: Json) -> str:
        parts = []
        for kind, it in map(tagged, bounds):
            if kind == "trait_bound":
                parts.append(
                    ("?" if it["modifier"] == "maybe" else "") + self.path(it["trait"])
                )
            elif kind == "use":
                parts.append(f"use<{', '.join(tagged(name)[1] for name in it)}>")
            else:
                parts.append(it)
        return " + ".join(sorted(parts))

    def generics(self, generics: Json) -> tuple[str, str]:
        """The parameters, and a where clause with every bound, wherever that was written."""
        parameters = []
        clauses = []
        for parameter in generics["params"]:
            name = parameter["name"]
            kind, it = tagged(parameter["kind"])
            if it.get("is_synthetic"):
                continue
            clauses += [
                f"{name}: {self.bounds([bound])}" for bound in it.get("bounds", [])
            ]
            clauses += [f"{name}: {lifetime}" for lifetime in it.get("outlives", [])]
            if kind == "const":
                name = f"const {name}: {self.type(it['type'])}"
            elif it.get("default"):
                name += f" = {self.type(it['default'])}"
            parameters.append(name)
        for kind, it in map(tagged, generics["where_predicates"]):
            if kind == "bound_predicate":
                subject = self.type(it["type"])
                clauses += [
                    f"{subject}: {self.bounds([bound])}" for bound in it["bounds"]
                ]
            else:
                clauses += [
                    f"{it['lifetime']}: {lifetime}" for lifetime in it["outlives"]
                ]
        where = f" where {', '.join(sorted(set(clauses)))}" if clauses else ""
        return angled(parameters), where

    def type(self, ty: Json) -> str:
        kind, it = tagged(ty)
        match kind:
            case "primitive" | "generic":
                return str(it)
            case "resolved_path":
                path = self.path(it)
                return "Self" if path == self.self_type else path
            case "borrowed_ref":
                lifetime = f"{it['lifetime']} " if it["lifetime"] else ""
                return f"&{lifetime}{'mut ' if it['is_mutable'] else ''}{self.type(it['type'])}"
            case "raw_pointer":
                return (
                    f"*{'mut' if it['is_mutable'] else 'const'} {self.type(it['type'])}"
                )
            case "tuple":
                return f"({', '.join(map(self.type, it))})"
            case "slice":
                return f"[{self.type(it)}]"
            case "array":
                return f"[{self.type(it['type'])}; {it['len']}]"
            case "impl_trait":
                return f"impl {self.bounds(it)}"
            case "dyn_trait":
                parts = sorted(self.path(bound["trait"]) for bound in it["traits"])
                return "dyn " + " + ".join(filter(None, [*parts, it["lifetime"]]))
            case "qualified_path":
                return f"{self.type(it['self_type'])}::{it['name']}{self.arguments(it['args'])}"
            case "function_pointer":
                generics = {"params": it["generic_params"], "where_predicates": []}
                return self.function(it["header"], it["sig"], generics)
            case _:
                raise NotImplementedError(f"a type of kind {kind}")
