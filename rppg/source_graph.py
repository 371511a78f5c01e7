"""The source modules and data files that a set of modules depends on, found without importing."""

import ast
import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import all_suffixes
from pathlib import Path

from rppg.files import compute_digest

# These import no user code, and config.yaml records the versions of the numerical ones.
FRAMEWORK_LIBRARIES = frozenset(
    {"torch", "pytorch_lightning", "torchmetrics", "numpy", "scipy", "pandas", "cv2"}
)
INSTALL_DIRECTORIES = frozenset({"site-packages", "dist-packages"})
DYNAMIC_IMPORT_FUNCTIONS = frozenset({"import_module", "__import__", "resolve_name"})
NON_DATA_SUFFIXES = (".py", ".pyc", ".log")


@dataclass(frozen=True)
class ParsedModule:
    """The digest of a module's syntax tree, and the names by which it refers to other files.

    Attributes:
        imports: absolute dotted names, some of which are attributes instead of modules.
        literals: its string constants.
        imports_dynamically: whether it computes the name of a module at run time.
    """

    digest: str
    imports: frozenset[str] = frozenset()
    literals: frozenset[str] = frozenset()
    imports_dynamically: bool = False


def compute_source_digest(modules: Iterable[str], ignored: Iterable[str] = ()) -> str:
    """Return a digest of the code and data files that `modules` depend on, except `ignored`.

    Comments, docstrings and formatting do not affect the digest.
    """
    return _compute_source_digest(frozenset(modules), frozenset(ignored), tuple(sys.path))


@cache
def _compute_source_digest(
    modules: frozenset[str], ignored: frozenset[str], search_path: tuple[str, ...]
) -> str:
    """`search_path` is only a cache key: it determines which file a module name resolves to."""
    return compute_digest(collect_source_digests(modules, ignored))


def collect_source_digests(modules: Collection[str], ignored: Collection[str]) -> dict[str, str]:
    """Return a digest for each module and data file that `modules` depend on, by name.

    The search follows imports and parent packages. It skips the standard library,
    FRAMEWORK_LIBRARIES, rppg's own dependencies and infrastructure, and the `ignored` modules with
    their submodules. Any other installed library gets one digest for all its files.
    """
    root_packages = {"rppg", *(name.partition(".")[0] for name in modules)}
    digests: dict[str, str] = {}
    visited: set[str] = set()
    pending = list(modules)
    while pending:
        if (name := pending.pop()) in visited:
            continue
        visited.add(name)
        package, parent = name.partition(".")[0], name.rpartition(".")[0]
        if package in sys.stdlib_module_names or package in FRAMEWORK_LIBRARIES:
            continue
        if any(f"{name}.".startswith(f"{prefix}.") for prefix in ignored):
            continue
        pending += [parent] if parent else []
        path, search_directories = _locate_module(name)
        if path is None or _is_infrastructure(name, is_package=bool(search_directories)):
            continue
        if package not in root_packages and (library := _digest_library(package)):
            digests[package] = library
            continue
        module = _parse_module(path, name if search_directories else parent)
        digests[name] = module.digest
        digests |= _digest_data_files(name, path, module.literals)
        if package == "rppg":
            pending += [imported for imported in module.imports if imported.startswith("rppg.")]
            continue
        pending += module.imports
        if module.imports_dynamically:
            pending += [text for text in module.literals if "." in text and is_dotted_name(text)]
            pending += _list_modules(package)
    return digests


def is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


@cache
def compute_file_digest(path: Path) -> str:
    """Return the SHA-256 of the file as this process first read it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_infrastructure(name: str, is_package: bool) -> bool:
    """`rppg.config` and the modules directly in `rppg/` compute nothing from recordings."""
    is_top_level_module = name.rpartition(".")[0] == "rppg" and not is_package
    return name == "rppg" or is_top_level_module or f"{name}.".startswith("rppg.config.")


def _locate_module(name: str) -> tuple[Path | None, list[Path]]:
    """Return the module's file and, for a package, the directories of its submodules.

    A namespace package has no file. `find_spec` on a dotted name would import its parents.
    """
    parent, _, basename = name.rpartition(".")
    if not parent:
        try:
            spec = importlib.util.find_spec(name)
        except ImportError, ValueError:
            return None, []
        if spec is None:
            return None, []
        origin = Path(spec.origin) if spec.origin and Path(spec.origin).is_file() else None
        return origin, [Path(location) for location in spec.submodule_search_locations or []]
    namespace_directories = []
    for directory in _locate_module(parent)[1]:
        files, subdirectories = _list_directory(directory)
        if basename in subdirectories and "__init__.py" in _list_directory(directory / basename)[0]:
            return directory / basename / "__init__.py", [directory / basename]
        for suffix in all_suffixes():
            if basename + suffix in files:
                return directory / (basename + suffix), []
        namespace_directories += [directory / basename] if basename in subdirectories else []
    return None, namespace_directories


@cache
def _list_directory(directory: Path) -> tuple[frozenset[str], frozenset[str]]:
    """Return the names of the files and of the subdirectories; none if it cannot be read."""
    _, subdirectories, files = next(os.walk(directory), (None, [], []))
    return frozenset(files), frozenset(subdirectories)


def _list_modules(package: str) -> Iterator[str]:
    for directory in _locate_module(package)[1]:
        for path in directory.rglob("*.py"):
            parts = path.relative_to(directory).with_suffix("").parts
            yield ".".join([package, *parts]).removesuffix(".__init__")


@cache  # a process keeps running the code that it first imported
def _parse_module(path: Path, package: str) -> ParsedModule:
    """Parse the file. `package` is the anchor of its relative imports."""
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError, ValueError:  # an extension module, or a broken file that is never imported
        return ParsedModule(compute_file_digest(path))
    imports: set[str] = set()
    literals: set[str] = set()
    imports_dynamically = False
    for node in _walk_without_docstrings(tree):
        match node:
            case ast.Constant(value=str(text)):
                node.kind = None  # the `u` prefix
                literals.add(text)
            case ast.Import(names=aliases):
                imports |= {alias.name for alias in aliases}
            case ast.ImportFrom(module=module, names=aliases, level=level):
                anchor = package.split(".")[: package.count(".") + 2 - level] if level else []
                base = ".".join(filter(None, [*anchor, module]))
                imports |= {base, *(f"{base}.{alias.name}" for alias in aliases)}
                # `from . import *` imports the submodules that `__all__` names.
                imports_dynamically |= module is None and aliases[0].name == "*"
            case ast.Call(
                func=ast.Name(id=function) | ast.Attribute(attr=function), args=[argument, *_]
            ) if function in DYNAMIC_IMPORT_FUNCTIONS:
                imports_dynamically = True
                imports |= {str(argument.value)} if isinstance(argument, ast.Constant) else set()
    tree_digest = hashlib.sha256(ast.dump(tree).encode()).hexdigest()
    module_names = frozenset(filter(is_dotted_name, imports))
    return ParsedModule(tree_digest, module_names, frozenset(literals), imports_dynamically)


def _walk_without_docstrings(tree: ast.AST) -> Iterator[ast.AST]:
    """Yield every node, and remove docstrings, `pass` and `...` statements from `tree`."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_no_op(statement)]
        yield node
        pending += ast.iter_child_nodes(node)


def _is_no_op(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    )


def _digest_data_files(module: str, path: Path, literals: Collection[str]) -> dict[str, str]:
    """Return the digest of each file in the module's package that its string literals name.

    Literals name a file in full, by stem and suffix (`f"{name}.npy"`), or by `*` and suffix.
    """
    names = {part for literal in literals for part in literal.split("/")}
    stems = names | {path.stem}
    depth = max(1, module.count(".") + (path.stem == "__init__"))
    root, pending = path.parents[depth - 1], list(path.parents[:depth])
    digests = {}
    while pending:
        files, subdirectories = _list_directory(directory := pending.pop())
        pending += [directory / name for name in subdirectories & names]
        for name in (name for name in files if not name.endswith(NON_DATA_SUFFIXES)):
            file = directory / name
            is_named = name in names or (file.stem in stems and file.suffix in names)
            if file.suffix and (is_named or f"*{file.suffix}" in names) and file.is_file():
                digests[f"{module}:{file.relative_to(root).as_posix()}"] = compute_file_digest(file)
    return digests


def _digest_library(package: str) -> str | None:
    """Return one digest of an installed library; None for user code, whose imports are followed."""
    path, search_directories = _locate_module(package)
    locations = tuple(search_directories or filter(None, [path]))
    is_installed = all(INSTALL_DIRECTORIES & set(location.parts) for location in locations)
    return _digest_installed_files(locations) if is_installed else None


@cache
def _digest_installed_files(locations: tuple[Path, ...]) -> str | None:
    """Return None if a file imports rppg, which marks the package as user code."""
    checksum = hashlib.sha256()
    for location in locations:
        for path in sorted(location.rglob("*.py")) if location.is_dir() else [location]:
            content = path.read_bytes()
            if b"rppg" in content and re.search(rb"(?m)^\s*(from|import) rppg\b", content):
                return None
            checksum.update(content)
    return checksum.hexdigest()
