"""Range checks for the constructor arguments of architectures."""

from collections.abc import Collection

from rppg.errors import UserError


def validate_minimum(key: str, value: float, minimum: float) -> None:
    if value < minimum:
        raise UserError(f"{key} is {value}; it must be {minimum} or more.")


def validate_multiple(key: str, value: int, divisor: int) -> None:
    if value < 1 or value % divisor:
        raise UserError(f"{key} is {value}; it must be a positive multiple of {divisor}.")


def validate_choice[Value](key: str, value: Value, choices: Collection[Value]) -> None:
    if value not in choices:
        raise UserError(f"{key} is {value!r}; choose from {', '.join(map(str, choices))}.")
