"""Base classes of the schema: validation, conversion to and from mappings, and field roles."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, ConfigDict, Strict, ValidationError
from pydantic.fields import FieldInfo

from rppg.config.mapping import ConfigMapping, flatten_config, is_key_under
from rppg.errors import UserError


class ConfigError(UserError, ValueError):
    """A config key is missing, or its value has the wrong type or is out of range."""


class Role(Enum):
    """`Annotated` metadata of a field. The role of a section applies to all its fields."""

    NO_ID = auto()  # the value enters no id
    SCORING = auto()  # enters the job and variant ids, but not the training id
    REPLICATE = auto()  # enters the job and training ids, but not the variant id
    WEIGHTS = auto()  # a weights file, whose content enters every id
    UNNAMED = auto()  # never appears in the display name of a variant
    TRAIN_ONLY = auto()  # evaluate.py and explain.py reject an override
    PATH = auto()  # the command line takes the text verbatim; made absolute, and never swept
    NAMES = auto()  # a list of strings, even where an item looks like a number


OptionalPath = Annotated[Annotated[Path, Strict(False)] | None, Role.PATH]


@dataclass(frozen=True)
class ConfigKey:
    """A field of the schema under its dotted key, as the command line spells it.

    Attributes:
        group_type: the field's class if the key is a group of nested keys, otherwise None.
    """

    name: str
    field: FieldInfo
    roles: frozenset[Role]
    group_type: type[ConfigModel] | None


class ConfigModel(BaseModel):
    """An immutable group of config keys.

    Unknown keys are ignored, because stored files may hold keys that only served interpolation.
    Composition rejects an unknown key on the command line.
    """

    model_config = ConfigDict(
        strict=True,
        frozen=True,
        validate_by_name=True,
        serialize_by_alias=True,
        ser_json_inf_nan="constants",
        defer_build=True,  # a command builds only the validators that it uses
    )

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any] | Self) -> Self:
        """Validate `mapping`, or raise a ConfigError that names the first invalid key."""
        if isinstance(mapping, cls):
            return mapping
        values = mapping.to_mapping() if isinstance(mapping, ConfigModel) else dict(mapping)
        sections = {
            name: section_type.from_mapping(values)
            for name, section_type in cls._get_section_types().items()
            if cls.model_fields[name].is_required() or section_type.get_keys() & values.keys()
        }
        try:
            return cls.model_validate(values | sections, by_name=False)
        except ValidationError as error:
            raise ConfigError(describe_validation_error(error, values)) from error

    def to_mapping(self) -> ConfigMapping:
        """Return the plain values for a YAML file. A key that was never set is omitted."""
        section_types = self._get_section_types()
        mapping: ConfigMapping = {}
        for key, value in self.model_dump(mode="json", exclude_unset=True).items():
            mapping |= (value or {}) if key in section_types else {key: value}
        return mapping

    def replace(self, **values: Any) -> Self:
        """Return a validated copy with `values`, whose keys are those of `to_mapping`."""
        return self.from_mapping(self.to_mapping() | values)

    def select_values(self, *excluded_roles: Role) -> ConfigMapping:
        """Return the values by dotted key, except those with one of `excluded_roles`."""
        excluded_keys = self.get_keys(*excluded_roles) if excluded_roles else set()
        values = flatten_config(self.to_mapping())
        return {key: value for key, value in values.items() if not is_key_under(key, excluded_keys)}

    @classmethod
    def get_keys(cls, *roles: Role) -> set[str]:
        """Return the dotted keys with one of `roles`, or all keys if no role is given."""
        return {key.name for key in cls.iterate_keys() if not roles or key.roles & set(roles)}

    @classmethod
    def iterate_keys(
        cls, prefix: str = "", inherited_roles: frozenset[Role] = frozenset()
    ) -> Iterator[ConfigKey]:
        """Yield every key in order of declaration, each group before its nested keys."""
        for name, field in cls.model_fields.items():
            roles = inherited_roles | {item for item in field.metadata if isinstance(item, Role)}
            model_type, key = _get_model_type(field), prefix + (field.alias or name)
            if model_type and issubclass(model_type, Section):
                yield from model_type.iterate_keys(prefix, roles)
                continue
            yield ConfigKey(key, field, roles, model_type)
            if model_type:
                yield from model_type.iterate_keys(f"{key}.", roles)

    @classmethod
    def _get_section_types(cls) -> dict[str, type[Section]]:
        model_types = {name: _get_model_type(field) for name, field in cls.model_fields.items()}
        return {
            name: model_type
            for name, model_type in model_types.items()
            if model_type and issubclass(model_type, Section)
        }


class Section(ConfigModel):
    """Fields that are nested in Python, but are top-level keys in YAML and on the command line.

    An optional section is None if the mapping has none of its keys.
    """


def describe_validation_error(error: ValidationError, value: Any, *keys: str) -> str:
    """Return a message with the first invalid key, its value and the requirement.

    Args:
        value: the input that was validated.
        keys: the location of `value` in the config; none for a whole config.
    """
    details = error.errors()
    location, depth = details[0]["loc"], 0
    while depth < len(location) and isinstance(value, Mapping) and location[depth] in value:
        value, depth = value[location[depth]], depth + 1
    if details[0]["type"] == "missing" and isinstance(value, Mapping):
        return f"The config key {'.'.join(map(str, [*keys, *location]))} is missing."
    # A union gives one error for each alternative.
    requirements = dict.fromkeys(
        _describe_requirement(detail["type"], detail["msg"], detail["loc"][depth:])
        for detail in details
        if detail["loc"][:depth] == location[:depth]
    )
    key = ".".join(map(str, [*keys, *location[:depth]]))
    requirement = " or ".join(requirements).replace(" or the value must be ", " or ")
    return f"{key} is {value!r}; {requirement}."


def _describe_requirement(error_type: str, message: str, location: tuple[int | str, ...]) -> str:
    item_index = next((part for part in location if isinstance(part, int)), None)
    subject = "the value" if item_index is None else f"item {item_index}"
    if error_type == "missing":
        return f"{subject} is missing"
    if error_type in ("model_type", "path_type"):
        return f"{subject} must be a {'mapping' if error_type == 'model_type' else 'path'}"
    message = message.removeprefix("Value error, ").replace(" after validation", "")
    message = message.removesuffix(", unable to interpret input")
    return re.sub(r"^\w+ should", f"{subject} must", message)


def _get_model_type(field: FieldInfo) -> type[ConfigModel] | None:
    """Return T for a field of type T or `T | None`, where T is a ConfigModel."""
    for candidate in (field.annotation, *get_args(field.annotation)):
        if isinstance(candidate, type) and issubclass(candidate, ConfigModel):
            return candidate
    return None
