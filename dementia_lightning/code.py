"""Checksums of the source behind a class, so that edited code never gets an old result."""

import ast
import importlib.util
import os
import re
import sys
import sysconfig
import threading
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import invalidate_caches, metadata
from pathlib import Path
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import psutil

from dementia_lightning.files import checksum, fingerprint

PARSING = threading.Lock()
"""Recordings are prepared on threads, and only one of them at a time may read the code."""

_OURS = "dementia_lightning"
_PLUMBING = re.compile(
    rf"{_OURS}(\.(cache|code|environment|errors|files|naming|parallel|pretrained|processes|progress))?"
)
_LIBRARIES = {"lightning", "pytorch_ranger", "timm", "torch", "torch_optimizer", "torchvision"}
"""Their versions are recorded with a run. Like the hardware, they do not make it another run."""
_IMPORTED_ONCE = {"__main__", "hydra_plugins"}
_IN_A_CELL = "typed-"
_seen: dict[str, Any] = {}
"""The spec of each module that was read. Reloading a module gives it a new one."""
_imports_before: list[tuple[float, frozenset[str]]] = []
"""When the latest command began, and the modules that had been imported by then."""
_definitions: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def code_of(*classes: Any) -> dict[str, str]:
    """The checksum of each module that defines these classes or their bases, and of its imports.

    Imports are followed through this package and the user's own code, and stop at libraries. Each
    file is read once in a process, as Python imports it once.
    """
    if any(spec and (_spec_of(name) or spec) is not spec for name, spec in _seen.items()):
        _forget_checksums()
    bases = (base for kind in classes for base in getattr(kind, "__mro__", [kind]))
    return dict(sorted(item for base in bases for item in _reachable(base.__module__).items()))


def code_named_in(settings: Any) -> dict[str, str]:
    """The same for each file, and each import path of the user's, anywhere in some plain data."""
    if isinstance(settings, Mapping | list | tuple):
        parts = settings.values() if isinstance(settings, Mapping) else settings
        return {name: value for part in parts for name, value in code_named_in(part).items()}
    if not (isinstance(settings, str) and {".", "/", ":"} & set(settings)):
        return {}
    if os.path.isfile(settings):  # noqa: PTH113 (pathlib raises on a name that is too long)
        name = f"the file {Path(settings).name} ({fingerprint(settings)[:6]})"
        return {name: checksum(Path(settings))[:16]}
    words = re.split("[.:]", settings)
    if not all(map(str.isidentifier, words)) or words[0] == _OURS or not _is_editable(words[0]):
        return {}
    modules = (".".join(words[:length]) for length in range(len(words), 0, -1))
    return next((_reachable(module) for module in modules if _source(module)), {})


def changed_since(
    before: Mapping[str, str], now: Mapping[str, str], *, same_release: bool, training: bool = True
) -> list[str]:
    """The modules whose checksums differ.

    This package's own count only within one release, as a new release keeps old runs' scores.
    Code in a notebook's cells counts as changed at each `training`, and otherwise only if one of
    its classes or functions has been defined again.
    """
    edited = [name for name, value in now.items() if before.get(name, value) != value]
    edited = [name for name in edited if not now[name].startswith(_IN_A_CELL) or training]
    return [name for name in edited if same_release or _package(name) != _OURS]


def forget_imports(folders: Sequence[Path], *, only_if_edited: bool = False) -> None:
    """Have the user's modules imported again, as a notebook may hold them from before an edit."""
    files = {name: _file_of(module) for name, module in list(sys.modules.items())}
    nearby = {
        name: file
        for name, file in files.items()
        if file and any(file.startswith(f"{folder}/") for folder in folders)
        if _package(name) not in (_OURS, "__main__") and not _is_installed(Path(file))
    }
    own = {name for name in _seen if _package(name) != _OURS}
    edited = [name for name in {*own, *nearby} if _may_differ_from_its_file(name, files.get(name))]
    if only_if_edited and not edited and all(map(files.get, own)):
        return
    stale = own | set(nearby if edited else ())
    packages = set(map(_package, stale)) - _IMPORTED_ONCE  # A package holds on to its modules.
    for name in [name for name in files if _package(name) in packages]:
        del sys.modules[name]
    if stale:
        _forget_checksums()
    _imports_before.append((time.time(), frozenset(sys.modules)))
    del _imports_before[:-1]
    invalidate_caches()


def _forget_checksums() -> None:
    _seen.clear()
    _reachable.cache_clear()
    _read.cache_clear()


def _may_differ_from_its_file(name: str, file: str | Path | None) -> bool:
    """Whether a module's file was saved after the module may have been imported."""
    imported_after = psutil.Process().create_time() + 1  # It is rounded down to a second.
    for moment, imported in _imports_before:
        imported_after = imported_after if name in imported else moment
    saved = Path(file).stat().st_mtime if file and Path(file).is_file() else 0
    return name in sys.modules and imported_after < saved <= time.time()


@cache
def _reachable(start: str) -> dict[str, str]:
    if _package(start) in {*sys.stdlib_module_names, *_LIBRARIES} - {"__main__"}:
        return {}
    if (file := _source(start)) is None:  # A notebook's cells, which may have been run again.
        _seen[start] = None
        return {start: _IN_A_CELL + uuid.uuid4().hex[:16]} | {
            f"{start}.{name}": _definitions.setdefault(value, uuid.uuid4().hex[:16])
            for name, value in vars(sys.modules.get(start, sys)).items()
            if isinstance(value, type | FunctionType) and value.__module__ == start
        }
    if not _is_editable(_package(start)):
        with suppress(metadata.PackageNotFoundError):
            return {start: metadata.version(_package(start))}
        return {start: checksum(file)[:16]}
    found, waiting = {}, [start]
    while waiting:
        name = waiting.pop()
        if name in found or _PLUMBING.fullmatch(name) or not _is_editable(_package(name)):
            continue
        if file := _source(name):
            found[name], imported = _read(name, file)
            waiting += imported
    _seen.update({name: _spec_of(name) for name in found})
    return found


@cache
def _read(name: str, file: Path) -> tuple[str, list[str]]:
    """A module's checksum, and the modules that it imports."""
    package = name if file.stem == "__init__" else name.rpartition(".")[0]
    imported = list(_imports(ast.parse(file.read_bytes()), package))
    parents = [n[:at] for n in (name, *imported) for at, sign in enumerate(n) if sign == "."]
    # What is in memory is unknown then, so it must share no result with any other code.
    identity = uuid.uuid4().hex if _may_differ_from_its_file(name, file) else checksum(file)
    return identity[:16], imported + [n for n in parents if _package(n) != _OURS]


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level) if package or not level:
                base = importlib.util.resolve_name("." * level + (module or ""), package)
                for name in (f"{base}.{alias.name}" for alias in names):
                    yield name if _is_editable(_package(name)) and _source(name) else base
            case ast.Call(args=[ast.Constant(value=str(name)), *_]) if re.search(
                r"(import_module|__import__)$", ast.unparse(node.func)
            ):
                yield package + name if name.startswith(".") else name


def _source(name: str) -> Path | None:
    """A module's Python file, found without importing it."""
    if file := _file_of(sys.modules.get(name)):
        return Path(file) if Path(file).is_file() else None
    top, *rest = name.split(".")
    for place in _places(top):
        stem = place.joinpath(*rest)
        for candidate in stem / "__init__.py", stem.with_suffix(".py"):
            if candidate.is_file():
                return candidate
    return None


def _places(package: str) -> list[Path]:
    """A top-level package's folders, or a module's path without its suffix."""
    if file := _file_of(sys.modules.get(package)):
        return [Path(file).parent if file.endswith("__init__.py") else Path(file).with_suffix("")]
    with suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(package):
            places = spec.submodule_search_locations or [str(spec.origin).removesuffix(".py")]
            return [Path(place) for place in places]
    return []


def _is_editable(package: str) -> bool:
    """Whether it is ours or the user's: in their folder, or installed from one or from git."""
    if package in (_OURS, "__main__"):
        return True
    if package in sys.stdlib_module_names or package in _LIBRARIES:
        return False
    return not all(map(_is_installed, _places(package))) or _was_built_here(package)


@cache
def _was_built_here(package: str) -> bool:
    with suppress(metadata.PackageNotFoundError, ValueError):
        origin = metadata.distribution(package).read_text("direct_url.json") or ""
        return "dir_info" in origin or "vcs_info" in origin
    return False


def _is_installed(path: Path) -> bool:
    in_packages = bool({"site-packages", "dist-packages"} & set(path.parts))
    return in_packages or path.is_relative_to(sysconfig.get_path("stdlib"))


def _file_of(module: Any) -> str | None:
    file = getattr(module, "__dict__", {}).get("__file__")  # A lazy module would load for getattr.
    return file if isinstance(file, str) and file.endswith(".py") else None


def _spec_of(name: str) -> Any:
    return getattr(sys.modules.get(name), "__dict__", {}).get("__spec__")


def _package(name: str) -> str:
    return name.partition(".")[0]
