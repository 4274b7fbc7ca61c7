"""Fails if the source files of a crate import each other in a circle.

A name counts as imported from the file that defines it, whichever file re-exports it.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ModulePath = tuple[str, ...]

COMMENT_OR_STRING = re.compile(r'//[^\n]*|r#"(?s:.*?)"#|\'\\?"\'|"(?:\\[\s\S]|[^"\\])*"')
UNIT_TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{(?s:.*)", re.MULTILINE)
USE = re.compile(r"\b(pub(?:\([^)]*\))? )?use ([^;]+);")
INLINE_PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def expand(tree: str) -> list[str]:
    """Turns `a::{b, c::{d, e}}` into `a::b`, `a::c::d` and `a::c::e`."""
    innermost = re.compile(r"([\w:]*)\{([^{}]*)\}")
    while match := innermost.search(tree):
        paths = [match[1] + item.strip() for item in match[2].split(",") if item.strip()]
        tree = tree[: match.start()] + ",".join(paths) + tree[match.end() :]
    return [path.strip() for path in tree.split(",") if path.strip()]


class Crate:
    """The modules under one `src` folder."""

    def __init__(self, source: Path) -> None:
        self.files: dict[ModulePath, Path] = {}
        self.imports: dict[ModulePath, list[str]] = {}
        self.re_exports: dict[ModulePath, dict[str, str]] = {}
        for file in sorted(source.rglob("*.rs")):
            parts = file.relative_to(source).with_suffix("").parts
            self.read(parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts, file)

    def read(self, module: ModulePath, file: Path) -> None:
        code = COMMENT_OR_STRING.sub("", UNIT_TESTS.sub("", file.read_text()))
        self.files[module] = file
        self.imports[module] = INLINE_PATH.findall(USE.sub("", code))
        self.re_exports[module] = {}
        for visibility, tree in USE.findall(code):
            for item in expand(tree):
                path, _, alias = item.partition(" as ")
                if visibility:
                    self.re_exports[module][alias or path.split("::")[-1]] = path
                else:
                    self.imports[module].append(path)

    def resolve(self, module: ModulePath, path: str) -> ModulePath | None:
        """The module that defines `path` as `module` writes it, or None for another crate's."""
        for position, segment in enumerate(path.split("::")):
            if segment == "crate":
                module = ()
            elif segment == "super":
                module = module[:-1]
            elif (*module, segment) in self.files:
                module = (*module, segment)
            elif segment != "self":
                if position == 0:
                    return None
                original = self.re_exports[module].get(segment)
                return self.resolve(module, original) if original else module
        return module

    def imported_files(self, module: ModulePath) -> Iterator[Path]:
        for path in self.imports[module]:
            target = self.resolve(module, path)
            if target is not None and target != module:
                yield self.files[target]

    def circle(self) -> list[Path]:
        graph = {file: sorted(self.imported_files(module)) for module, file in self.files.items()}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            return list(reversed(error.args[1]))
        return []


def main() -> None:
    sources = [Path("src"), *sorted(Path().glob("*/src"))]
    circles = [circle for source in sources if (circle := Crate(source).circle())]
    for circle in circles:
        print("error: an import circle: " + " -> ".join(map(str, circle)), file=sys.stderr)
    if circles:
        sys.exit("Move what both need to a file of its own.")


if __name__ == "__main__":
    main()
