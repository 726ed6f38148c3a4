"""Fails if the modules of one of the given crates import one another in a circle.

A module is a file. It imports the one that defines a name, whichever others pass that name on.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Name = tuple[str, ...]

NOT_CODE = re.compile(r'//.*|pub\(in [\w:]+\)|"(?:[^"\\]|\\[\s\S])*"|\'"\'')
USE = re.compile(r"^\s*(pub(?:\([\w: ]+\))? )?use ([^;]+);", re.MULTILINE)


def leaves(tree: str) -> Iterator[tuple[str, Name]]:
    """The paths in a `use`, each with the name that it is given."""
    prefixes: list[Name] = [()]
    for text, mark in re.findall(r"([^{},]*)([{},]|$)", tree):
        path, _, alias = text.strip().partition(" as ")
        whole = prefixes[-1] + tuple(
            part for part in path.split("::") if part not in ("", "self")
        )
        if mark == "{":
            prefixes.append(whole)
        elif path:
            yield alias or whole[-1], whole
        if mark == "}":
            prefixes.pop()


class Crate:
    def __init__(self, source: Path) -> None:
        self.code: dict[Name, str] = {}
        for file in source.rglob("*.rs"):
            parts = file.relative_to(source).with_suffix("").parts
            is_folder = parts[-1] == "mod" or parts in (("lib",), ("main",))
            code = NOT_CODE.sub("", file.read_text()).partition("#[cfg(test)]\nmod ")[0]
            self.code[parts[:-1] if is_folder else parts] = code
        self.names = {
            module: dict(leaf for _, tree in USE.findall(code) for leaf in leaves(tree))
            for module, code in self.code.items()
        }

    def home(self, module: Name, path: Name) -> Name | None:
        """The module that defines what `path` means in `module`, unless another crate does."""
        for index, part in enumerate(path):
            if part in ("crate", "super"):
                module = () if part == "crate" else module[:-1]
            elif (*module, part) in self.code:
                module = (*module, part)
            elif (passed := self.names[module].get(part)) and passed[0] != part:
                return self.home(module, passed + path[index + 1 :])
            else:
                return module if index > 0 else None
        return module

    def imports(self, module: Name) -> set[Name]:
        code = self.code[module]
        body = re.sub(r"\bmod \w+;", "", USE.sub("", code))
        paths = [
            path
            for is_public, tree in USE.findall(code)
            for name, path in leaves(tree)
            if not is_public or re.search(rf"\b{re.escape(name)}\b", body)
        ]
        paths += [
            tuple(path.split("::")) for path in re.findall(r"\b\w+(?:::\w+)+", body)
        ]
        homes = (self.home(module, path) for path in paths)
        return {home for home in homes if home is not None and home != module}


def main() -> int:
    circles = 0
    for folder in sys.argv[1:]:
        crate = Crate(Path(folder, "src"))
        graph = {module: crate.imports(module) for module in sorted(crate.code)}
        while True:
            try:
                TopologicalSorter(graph).prepare()
                break
            except CycleError as error:
                circle = error.args[1][::-1]
                print(
                    f"{folder}:", " > ".join("::".join(it) or "crate" for it in circle)
                )
                graph[circle[-2]].remove(circle[-1])
                circles += 1
    return 1 if circles else 0


if __name__ == "__main__":
    sys.exit(main())
