"""A tree of operator tables, in a folder or in a wheel. Only files asked for are opened."""

import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from servecast._parts import Failure

TABLE_SUFFIX = ".parquet"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DEEPEST = 4  # system, family, backend and version


class BadYamlError(Exception):
    """Says what is wrong, without naming the file."""


@dataclass
class Folder:
    """What one release of a backend has of one family of tables."""

    path: str  # within the tree
    system: str
    family: str | None  # the old layout has none
    backend: str
    version: str
    files: set[str] = field(default_factory=set)

    @property
    def tables(self) -> list[str]:
        tables = (name for name in self.files if name.endswith(f"_perf{TABLE_SUFFIX}"))
        return sorted(name.removesuffix(TABLE_SUFFIX) for name in tables)

    @property
    def is_vetoed(self) -> bool:
        return "INCOMPLETE.txt" in self.files and "collection_meta.yaml" not in self.files

    def table_path(self, table: str) -> str:
        return f"{self.path}/{table}{TABLE_SUFFIX}"


def _walk(root: Path, start: str, depth: int) -> Iterator[str]:
    with os.scandir(root / start) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            name = posixpath.join(start, entry.name)
            if entry.name.startswith("."):
                continue
            if not entry.is_dir():
                yield name
            elif depth > 0:
                yield from _walk(root, name, depth - 1)


def _find_root(path: Path) -> tuple[Path, str]:
    """The top of the tree, and the part of it that `path` names."""
    for root in (path, path / "systems", path / "aisimulate_core" / "systems"):
        if (root / "data").is_dir():
            return root, ""
    path = path.resolve()
    for part in [path, *path.parents][: _DEEPEST + 1]:
        if part.name == "data" and any(part.parent.glob("*.yaml")):
            return part.parent, f"{path.relative_to(part.parent)}/"
    return path, ""


class Tree:
    def __init__(self, path: str) -> None:
        self.given = path
        self.wheel: zipfile.ZipFile | None = None
        self.root, self.part = Path(path), ""
        self.prefix = ""
        if self.root.is_dir():
            self.root, self.part = _find_root(self.root)
            self.names = set(_walk(self.root, "", 0))
        else:
            self._open_wheel()
        self.systems = dict(self._read_systems())
        self.folders = self._find_folders()
        if not any(folder.tables and self.covers(folder.path) for folder in self.folders):
            raise Failure(
                f"{path} holds no operator tables; they are looked for as "
                "data/SYSTEM/FAMILY/BACKEND/VERSION/NAME_perf.parquet"
            )

    def covers(self, name: str) -> bool:
        return f"{name}/".startswith(self.part)

    def place(self, name: str) -> str:
        return f"{self.given}:{self.prefix}{name}" if self.wheel else str(self.root / name)

    def read(self, name: str) -> bytes:
        if not self.wheel:
            return (self.root / name).read_bytes()
        try:
            return self.wheel.read(self.prefix + name)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise Failure(f"{self.place(name)} is damaged ({error}); download it again") from None

    def mapping(self, name: str) -> dict[Any, Any]:
        """Empty if there is no such file."""
        if name not in self.names:
            return {}
        loader = _LOADER(self.read(name))
        try:
            node = loader.get_single_node()
            document = loader.construct_document(_versions_as_text(node)) if node else None
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise BadYamlError(f"it is not YAML ({' '.join(str(error).split())})") from None
        if not isinstance(document, dict):
            raise BadYamlError("it must be a mapping")
        return document

    def _open_wheel(self) -> None:
        try:
            self.wheel = zipfile.ZipFile(self.root)
        except zipfile.BadZipFile:
            raise Failure(f"{self.given} is neither a folder nor a whole wheel") from None
        names = [name for name in self.wheel.namelist() if not name.endswith("/")]
        tops = (re.fullmatch(r"((?:[^_.].*/)?)data/.*_perf\.parquet", name) for name in names)
        self.prefix = min((top[1] for top in tops if top), key=len, default="")
        self.names = {name[len(self.prefix) :] for name in names if name.startswith(self.prefix)}

    def _read_systems(self) -> Iterator[tuple[str, dict[Any, Any]]]:
        for name in sorted(self.names):
            if "/" in name or not name.endswith(".yaml"):
                continue
            try:
                document = self.mapping(name)
            except BadYamlError as error:
                raise Failure(f"{self.place(name)}: {error}") from None
            if "data_dir" in document or "gpu" in document:
                yield name.removesuffix(".yaml"), document

    def _homes(self) -> dict[str, str]:
        """Each system's folder. One that no file describes has its folder's name."""
        homes = {
            system: posixpath.normpath(str(document.get("data_dir", f"data/{system}")))
            for system, document in self.systems.items()
        }
        top = "data" if self.wheel or (self.root / "data").is_dir() else ""
        if not self.wheel:
            for start in {top, *(home for home in homes.values() if not home.startswith("data/"))}:
                if (self.root / start).is_dir():
                    self.names.update(_walk(self.root, start, _DEEPEST))
        pattern = re.compile(f"({posixpath.join(top, '([^/]+)')})/")
        for found in filter(None, map(pattern.match, self.names)):
            if found[1] not in homes.values():
                homes.setdefault(found[2], found[1])
        return homes

    def _find_folders(self) -> list[Folder]:
        folders: dict[tuple[str, str], Folder] = {}
        for system, home in self._homes().items():
            for name in (name for name in self.names if name.startswith(f"{home}/")):
                *parts, file = name[len(home) + 1 :].split("/")
                if len(parts) not in (2, 3):
                    continue
                if not name.isprintable():
                    raise Failure(f"{self.place(name)!r} has a control character in its name")
                path = posixpath.dirname(name)
                family = parts[0] if len(parts) == 3 else None
                folder = Folder(path, system, family, backend=parts[-2], version=parts[-1])
                folders.setdefault((system, path), folder).files.add(file)
        return [folders[key] for key in sorted(folders)]


def _versions_as_text(root: yaml.Node) -> yaml.Node:
    """An unquoted 2.30 would be read as the number 2.3."""
    waiting, seen = [root], set()
    while waiting:
        node = waiting.pop()
        if node in seen:  # an alias, which may be of its own parent
            continue
        seen.add(node)
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                is_version = str(key.value).endswith(("version", "current", "previous"))
                if is_version and value.tag.endswith(":float"):
                    value.tag = "tag:yaml.org,2002:str"
                waiting.append(value)
    return root
