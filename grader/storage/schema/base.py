"""The declarative base of the schema, and its column types."""

from enum import Enum
from typing import Any, ClassVar

import sqlalchemy
from sqlalchemy import Dialect, Double, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase

# Alembic can alter a constraint in SQLite only if the constraint has a name.
_NAMING_CONVENTION = {
    "pk": "pk_%(table_name)s",
    "fk": "fk_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "ck": "ck_%(table_name)s_%(constraint_name)s",
}


class LosslessText(TypeDecorator[str]):
    """Text. A value with a lone surrogate, as a file name can have, is stored as bytes."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | bytes | None:
        if value is None or value.isascii():
            return value
        try:
            value.encode()
        except UnicodeEncodeError:
            return value.encode(errors="surrogatepass")
        return value

    def process_result_value(self, value: Any, dialect: Dialect) -> str | None:
        text: str | None = decode_text(value)
        return text


def decode_text(value: Any) -> Any:
    """Return `value` as text if LosslessText stored it as bytes, and otherwise unchanged."""
    return value.decode(errors="surrogatepass") if isinstance(value, bytes) else value


def _get_enum_values(enum_class: type[Enum]) -> list[str]:
    return [member.value for member in enum_class]


class Base(DeclarativeBase):
    """Times are seconds since 1970, UTC. An enum is stored by value, never by its Python name."""

    metadata = MetaData(naming_convention=_NAMING_CONVENTION)
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: LosslessText,
        float: Double,  # SQLAlchemy 2.0 would choose Float
        Enum: sqlalchemy.Enum(Enum, native_enum=False, values_callable=_get_enum_values),
    }
