"""From a component's name to its config file, its `_target_` and an instance.

Stored configs hold names and never import paths, so a checkpoint cannot choose what is imported.
"""

import inspect
import json
import pkgutil
from annotationlib import Format, ForwardRef
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from rppg.config.base import ConfigError, describe_validation_error
from rppg.config.plugins import get_plugin_config_directories
from rppg.config.schema import ComponentConfig
from rppg.errors import UserError
from rppg.files import read_yaml
from rppg.paths import CONF_DIR

type Component = ComponentConfig | Mapping[str, Any]
type Constructor = Callable[..., Any]


def get_config_directories() -> tuple[Path, ...]:
    """Return the config search path: the built-in conf/, then the directories of plugins."""
    return CONF_DIR, *get_plugin_config_directories()


def list_config_files(group: str) -> dict[str, Path]:
    """Return the file of each option of `group` by name, including those of plugins."""
    files: dict[str, Path] = {}
    for directory in get_config_directories():
        for path in sorted((directory / group).glob("*.yaml")):
            if files.setdefault(path.stem, path) != path:
                raise UserError(f"{path} has the same name as {files[path.stem]}. Rename it.")
    return files


def find_config_file(group: str, name: object) -> Path:
    files = list_config_files(group)
    if not (isinstance(name, str) and name in files):
        raise UserError(
            f"There is no {group} named {name!r}. Choose from: {', '.join(sorted(files))}. "
            "For an option from your own package, add package=NAME."
        )
    return files[name]


def get_target_path(group: str, name: str) -> str:
    """Return the import path under `_target_` in conf/<group>/<name>.yaml."""
    content = read_yaml(path := find_config_file(group, name))
    if "_target_" not in content:
        raise UserError(f"{path} needs `_target_`, the import path of its class or function.")
    return content["_target_"]


def get_datamodule_path(dataset_name: str) -> str | None:
    """Return the import path under `_datamodule_` in the dataset's file, if there is one."""
    path = list_config_files("dataset").get(dataset_name)
    return read_yaml(path).get("_datamodule_") if path else None


def resolve_target(group: str, component: Component) -> Constructor:
    """Import and return the class or function that `component` names."""
    name = ComponentConfig.from_mapping(component).name
    return import_target(get_target_path(group, name), f"{group}={name}")


def import_target(import_path: str, option_name: str) -> Constructor:
    """Import `package.module.attribute`. `option_name` names the config option in an error."""
    try:
        return pkgutil.resolve_name(":".join(import_path.rsplit(".", 1)))
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"{option_name} refers to {import_path}, which cannot be imported: {error}."
        ) from error


def get_signature(constructor: Constructor) -> inspect.Signature:
    """Return the signature, even if an annotation uses a name that only a type checker imports."""
    return inspect.signature(constructor, annotation_format=Format.FORWARDREF)


def instantiate_component(group: str, component: Component, /, *args: Any, **kwargs: Any) -> Any:
    """Call the component's `_target_` with `args`, its configured arguments and `kwargs`."""
    config = ComponentConfig.from_mapping(component)
    constructor, arguments = resolve_target(group, config), config.arguments
    try:
        get_signature(constructor).bind(*args, **arguments, **kwargs)
    except TypeError as error:
        raise UserError(f"{group}={config.name} cannot take its config keys: {error}.") from error
    validate_arguments(group, constructor, arguments)
    return constructor(*args, **arguments, **kwargs)


def validate_arguments(group: str, constructor: Constructor, arguments: Mapping[str, Any]) -> None:
    """Raise a ConfigError for an argument that does not match the constructor's annotation.

    A list passes for a tuple. A parameter without a usable annotation accepts any value.
    """
    parameters = _collect_parameters(constructor)
    for key, value in arguments.items():
        if key not in parameters:
            continue
        adapter, default = parameters[key]
        if value is None and default is None:  # as in `size: int = None`
            continue
        try:
            adapter.validate_json(json.dumps(value, default=str), strict=True)
        except ValidationError as error:
            raise ConfigError(describe_validation_error(error, value, f"{group}.{key}")) from error


@cache
def _collect_parameters(constructor: Constructor) -> dict[str, tuple[TypeAdapter[Any], object]]:
    """Return the validator and the default of each annotated parameter.

    A class whose `__init__` takes `**kwargs` also gets the parameters of its base classes.
    """
    functions = [constructor]
    if inspect.isclass(constructor):
        functions = [
            vars(base)["__init__"] for base in constructor.__mro__ if "__init__" in vars(base)
        ]
    parameters: dict[str, tuple[inspect.Parameter, str | None]] = {}
    for function in functions:
        declared_parameters = get_signature(function).parameters.values()
        for parameter in declared_parameters:
            parameters.setdefault(
                parameter.name, (parameter, getattr(function, "__module__", None))
            )
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in declared_parameters):
            break
    return {
        name: (adapter, parameter.default)
        for name, (parameter, module_name) in parameters.items()
        if (adapter := _create_type_adapter(parameter.annotation, module_name))
    }


def _create_type_adapter(annotation: Any, module_name: str | None) -> TypeAdapter[Any] | None:
    """Return None unless `annotation` resolves to a type that pydantic can validate."""
    if annotation is inspect.Parameter.empty:
        return None
    with suppress(AttributeError, NameError, SyntaxError, TypeError, PydanticUserError):
        if isinstance(annotation, str):  # `from __future__ import annotations`
            annotation = ForwardRef(annotation, module=module_name).evaluate()
        adapter: TypeAdapter[Any] = TypeAdapter(annotation)
        return adapter if adapter.pydantic_complete else None
    return None
