"""Parsing `key=value` arguments and expanding sweeps. The syntax is Hydra's, except for paths."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from rppg.config.base import Role
from rppg.config.commands import get_command_keys
from rppg.config.mapping import escape_interpolation
from rppg.config.registry import find_config_file
from rppg.errors import UserError
from rppg.files import read_yaml

ARGUMENT_PATTERN = re.compile(r"(~|\+{0,2})([\w./@-]+)(?:=(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Override:
    """One value of a key. `prefix` is Hydra's: + adds the key, ++ adds or sets it, ~ removes it."""

    key: str
    value: Any
    prefix: str = ""

    def __str__(self) -> str:
        value = str(self.value).lower() if isinstance(self.value, bool) else self.value
        return f"{self.key}={value}"


def parse_override(argument: str) -> list[Override]:
    """Return an Override for each value of `argument`: several for a sweep, otherwise one."""
    match = ARGUMENT_PATTERN.fullmatch(argument)
    if not match or (match[3] is None and match[1] != "~"):
        raise UserError(f"The argument {argument!r} is not of the form key=value. See --help.")
    prefix, key, text = match.groups()
    values = [None] if prefix == "~" or text == "null" else _parse_values(key, text)
    return [Override(key, value, prefix) for value in values]


def parse_overrides(arguments: Sequence[str]) -> list[Override]:
    """Return the overrides of a command that does not sweep."""
    first, *other_combinations = expand_sweep(arguments)
    if other_combinations:
        key = next(a.key for a, b in zip(first, other_combinations[-1], strict=True) if a != b)
        raise UserError(f"{key} has several values. Only train.py sweeps, and it needs -m.")
    return first


def expand_sweep(arguments: Iterable[str]) -> list[list[Override]]:
    """Return the Cartesian product of the arguments' values. The last argument for a key wins."""
    overrides_by_key = {overrides[0].key: overrides for overrides in map(parse_override, arguments)}
    return [list(combination) for combination in product(*overrides_by_key.values())]


def read_sweep_file(name: str) -> list[list[str]]:
    """Return the arguments of each entry under `runs` in conf/sweep/<name>.yaml."""
    sweep = read_yaml(path := find_config_file("sweep", name))
    if sweep.keys() - {"shared"} != {"runs"}:
        raise UserError(f"{path} has the keys {list(sweep)}; expected runs, and optionally shared.")
    return [
        ["fold=all", *shlex.split(f"{sweep.get('shared', '')} {line}")] for line in sweep["runs"]
    ]


def _parse_values(key: str, text: str) -> list[Any]:
    if key in get_command_keys(Role.PATH):
        if not text:
            raise UserError(f"{key} is empty. Pass a path, or omit {key}.")
        return [_parse_verbatim(text)]
    if key in get_command_keys(Role.NAMES):  # Hydra would read BH-rPPG's 1_0 as the number 10
        return [
            [_parse_verbatim(name.strip()) for name in names.split(",") if name.strip()]
            for names in re.findall(r"\[(.*?)\]", text) or [text]
        ]
    return _parse_with_hydra(key, text)


def _parse_verbatim(text: str) -> str:
    """Remove enclosing quotes, which Hydra users add from habit, and escape interpolations."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return escape_interpolation(text[1:-1] if is_quoted else text)


def _parse_with_hydra(key: str, text: str) -> list[Any]:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        parsed = OverridesParser.create().parse_override(f"key={text}")
        if not parsed.is_sweep_override():
            return [parsed.value()]
        return [parsed._convert_value(value) for value in parsed.sweep_iterator()]
    except HydraException as error:
        raise UserError(
            f"The value of {key}={text} cannot be parsed. Enclose the value in quotes."
        ) from error
