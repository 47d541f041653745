"""What the file formats share: strict keys, and validation errors told in one line."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from anneal.conditions.parser import parse
from anneal.errors import InputError, did_you_mean

Keys = Sequence[str | int]
Model = TypeVar("Model", bound=BaseModel)


class UnknownKeyError(InputError):
    def __init__(self, key: str, known: Sequence[str]) -> None:
        super().__init__(f"unknown key {key!r}", hint=did_you_mean(key, known))
        self.key = key


class NestedError(InputError):
    """A fault that a validator found further down than its own field."""

    def __init__(self, keys: Keys, cause: InputError) -> None:
        super().__init__(cause.message, hint=cause.hint, spot=cause.spot)
        self.keys = keys


@contextmanager
def under(*keys: str) -> Iterator[None]:
    """Place any `InputError` at these keys of the field that is being validated."""
    try:
        yield
    except InputError as error:
        raise NestedError(keys, error) from None


class Format(BaseModel):
    """A frozen model that refuses a mistyped key with the nearest right one."""

    model_config: ClassVar[ConfigDict] = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    raise UnknownKeyError(str(key), known)
        return data

    @classmethod
    def of(cls, data: Any, place: str | None = None) -> Self:
        """Validate plain data, raising `InputError`."""
        return validate(cls, data, lambda _: place)

    def to_data(self) -> dict[str, Any]:
        """Plain data as a file would hold it, with the defaults left out."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def validate(model: type[Model], data: Any, locate: Callable[[Keys], str | None]) -> Model:
    """Raise the first fault in `data` as an `InputError`; `locate` gives the place of a path of keys."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # Of the faults that the branches of a union report, the deepest is the one that the writer meant.
        first = error.errors()[0]["loc"][:1]
        fault = max((e for e in error.errors() if e["loc"][:1] == first), key=lambda e: len(e["loc"]))
    keys, cause, hint = _written(fault["loc"], data), fault.get("ctx", {}).get("error"), None
    if isinstance(cause, NestedError):
        keys += cause.keys
    if isinstance(cause, InputError):
        message, hint = cause.message, cause.hint
    elif fault["type"] == "missing":
        message = f"{fault['loc'][-1]!r} is missing"
    elif fault["type"] in ("model_type", "model_attributes_type", "dict_type"):
        message = f"expected keys and values, not {repr(fault['input'])[:40]}"
    else:
        message = f"{fault['msg'][0].lower()}{fault['msg'][1:]}, not {repr(fault['input'])[:40]}"
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
    place = locate([*keys, cause.key] if isinstance(cause, UnknownKeyError) else keys)
    spot = cause.spot if isinstance(cause, InputError) else None
    raise InputError(f"{path}: {message}" if path else message, place=place, hint=hint, spot=spot)


def _written(location: Keys, data: Any) -> list[str | int]:
    """Drop the labels that pydantic adds to a location, leaving the keys that stand in the file."""
    keys = []
    for key in location:
        if (isinstance(data, Mapping) and key in data) or (isinstance(data, list) and isinstance(key, int)):
            keys.append(key)
            data = data[key]  # type: ignore[index]
    return keys


def _parses(text: str) -> str:
    parse(text)
    return text


def _as_text(value: Any) -> Any:
    """YAML reads `true` and `500` as values, and they are expressions too."""
    return str(value).strip() if isinstance(value, str | int | float) else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)
Expression = Annotated[str, BeforeValidator(_as_text)]
"""Left to its holder to parse, which knows the names that it may use."""
Condition = Annotated[Expression, AfterValidator(_parses)]
Name = Annotated[str, Field(min_length=1, max_length=300, pattern=r"^[^\x00]*$")]  # PostgreSQL refuses NUL


def only_one(model: BaseModel, what: str) -> None:
    given = [name for name in type(model).model_fields if getattr(model, name) is not None]
    if len(given) != 1:
        raise InputError(f"give exactly one {what}", hint=f"one of: {', '.join(type(model).model_fields)}")
