"""Groups of settings as flags and `WAYFOLD_*` variables."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, get_args, get_origin, get_type_hints

import click
import msgspec
from click.core import ParameterSource

Command = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON lines in place of a table.")


def settings(name: str, group: Any) -> Callable[[Command], Command]:
    """Give a command a flag for each field of a `NamedTuple`, and pass it the validated tuple as `name`.

    A field is `Annotated[type, msgspec.Meta(description=..., limits)]` with a default, or another group.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_group(**values: Any) -> Any:
            return command(**{name: _build(group, values)}, **values)

        for field, annotation, default in reversed(list(fields_of(group))):
            _option(field, annotation, default)(with_group)
        return with_group

    return decorate


def given_settings(name: str, group: Any) -> Callable[[Command], Command]:
    """As `settings`, for those that the store keeps: pass only what the user gave, by the field's name."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_given(**values: Any) -> Any:
            source = click.get_current_context().get_parameter_source
            found = {field: values.pop(field) for field, _, _ in fields_of(group)}
            given = {field: found[field] for field in found if source(field) is not ParameterSource.DEFAULT}
            return command(**{name: given}, **values)

        for field, annotation, default in reversed(list(fields_of(group))):
            _option(field, annotation, default, "as stored, at first ")(with_given)
        return with_given

    return decorate


def fields_of(group: Any) -> Iterator[tuple[str, Any, Any]]:
    """The name, annotation and default of each setting in a group and the groups within it."""
    for field, annotation in get_type_hints(group, include_extras=True).items():
        if _is_group(annotation):
            yield from fields_of(annotation)
        else:
            yield field, annotation, group._field_defaults[field]


def _is_group(annotation: Any) -> bool:
    return hasattr(annotation, "_field_defaults")


def _build(group: Any, values: dict[str, Any]) -> Any:
    return group._make(
        _build(annotation, values) if _is_group(annotation) else values.pop(field)
        for field, annotation in get_type_hints(group, include_extras=True).items()
    )


def _option(
    field: str, annotation: Any, default: Any, before_default: str = ""
) -> Callable[[Command], Command]:
    base, meta = get_args(annotation)[:2]
    flag = field.replace("_", "-")
    shared = {"envvar": f"WAYFOLD_{field.upper()}", "show_default": True, "help": meta.description}
    if base is bool:
        return click.option(f"--{flag}/--no-{flag}", default=default, **shared)
    is_list = get_origin(base) is tuple

    def validate(_context: click.Context, _parameter: click.Parameter, text: str | None) -> Any:
        if text is None:
            return None
        value = [item.strip() for item in text.split(",") if item.strip()] if is_list else text
        try:
            return msgspec.convert(value, annotation, strict=False)
        except msgspec.ValidationError as error:
            raise click.BadParameter(str(error)) from None

    shown = ",".join(map(str, default)) if is_list else None if default is None else str(default)
    if before_default:
        shared["show_default"] = f"{before_default}{shown or 'none'}"
    choices = [choice for choice in get_args(base) if isinstance(choice, str)]
    metavar = "|".join(choices) or ("A,B" if is_list else "N" if base in (int, float) else "TEXT")
    return click.option(
        f"--{flag}", default=shown, metavar=metavar, callback=validate, show_envvar=True, **shared
    )
