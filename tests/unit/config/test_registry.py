"""Looking up components by name, and validating their arguments against annotations."""

import pytest

from rppg.config.base import ConfigError
from rppg.config.plugins import register_plugins
from rppg.config.registry import instantiate_component, validate_arguments
from rppg.config.schema import ComponentConfig
from rppg.models.factory import takes_readout
from tests.support.manual import create_plugin_package

TYPED_SOURCE = "def make(size: Unimported = 1, wide: bool = False):\n    return size, wide\n"


class Base:
    def __init__(self, band_bpm: tuple[float, float], limit: int | None = 1):
        pass


class Derived(Base):
    def __init__(self, width: int = None, activation=None, **arguments):  # noqa: RUF013
        super().__init__(**arguments)


@pytest.fixture(params=["", "from __future__ import annotations"])
def typed_plugin(request, tmp_path):
    """Register `model=typed`, which has an annotation that cannot be resolved at run time."""
    with create_plugin_package(tmp_path) as package:
        (package / "typed.py").write_text(f"{request.param}\n{TYPED_SOURCE}")
        (package / "conf" / "model" / "typed.yaml").write_text("_target_: mylab.typed.make")
        with register_plugins([str(package)], []):
            yield


def test_an_unresolvable_annotation_accepts_any_value(typed_plugin):
    assert instantiate_component("model", {"name": "typed", "size": 3, "wide": True}) == (3, True)


def test_a_signature_with_an_unresolvable_annotation_can_be_inspected(typed_plugin):
    assert not takes_readout(ComponentConfig(name="typed"))


def test_other_annotations_of_the_same_function_are_validated(typed_plugin):
    with pytest.raises(ConfigError, match=r"model\.wide is 'no'.*boolean"):
        instantiate_component("model", {"name": "typed", "wide": "no"})


@pytest.mark.parametrize(
    ("key", "valid", "invalid"),
    [
        ("band_bpm", [40, 200.0], [40.0]),
        ("band_bpm", [40.0, 200.0], [40.0, "200"]),
        ("limit", None, 1.5),
        ("width", None, True),
    ],
)
def test_arguments_are_validated_through_base_classes(key, valid, invalid):
    validate_arguments("model", Derived, {key: valid, "activation": "any value"})
    with pytest.raises(ConfigError, match=rf"model\.{key} is "):
        validate_arguments("model", Derived, {key: invalid})
