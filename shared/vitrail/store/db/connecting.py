"""From a database URL to a connection, and to the settings of each transaction.

Settings are made with SET LOCAL. A pooler refuses them as startup options, and may run each transaction on
another of its connections.
"""

import os
import re
from collections.abc import Mapping

import psycopg2
from psycopg2 import sql
from psycopg2.extensions import connection as Connection  # noqa: N812 - it is a class
from psycopg2.extensions import parse_dsn

from vitrail.errors import UnavailableError

_DEFAULT_PARAMETERS = {
    "fallback_application_name": "vitrail",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
_DEFAULT_SETTINGS = {
    "jit": "off",  # Compiling costs more than any of our queries.
    # A frozen process must not keep the locks that the others wait for.
    "idle_in_transaction_session_timeout": "30s",
}

# In libpq's `options`, a backslash escapes the next character.
_OPTION = re.compile(r"(?<!\S)(?:-c\s*|--)(?P<name>[\w.-]+)=(?P<value>(?:\\.|\S)*)")
# These would have no effect inside a transaction, or be refused there.
_ONLY_AT_STARTUP = re.compile(r"default_transaction_.*|idle_session_timeout|.*_libraries|log_.*connections")
_LISTS_OF_NAMES = ("search_path", "temp_tablespaces")


class Connector:
    def __init__(self, url: str) -> None:
        given = parse_dsn(url)
        timeout = {"connect_timeout": seconds} if (seconds := os.environ.get("PGCONNECT_TIMEOUT")) else {}
        self._parameters = _DEFAULT_PARAMETERS | timeout | given | {"client_encoding": "utf8"}
        self._given: dict[str, str] = {}
        if options := given.get("options", os.environ.get("PGOPTIONS")):
            self._given, self._parameters["options"] = split_options(options)
        self.begin = ""
        """The statements that start a transaction. Known once there is a connection."""

    def connect(self) -> Connection:
        connection: Connection = psycopg2.connect(psycopg2.extensions.make_dsn(**self._parameters))
        connection.autocommit = True  # We send BEGIN ourselves, in one round trip with the settings.
        try:
            self.begin = self._checked_begin(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _checked_begin(self, connection: Connection) -> str:
        settings = _DEFAULT_SETTINGS | self._given
        if not self._given:
            return _begin(connection, settings)
        with connection.cursor() as cursor:
            try:
                cursor.execute(f"{_begin(connection, settings)}; ROLLBACK")
            except (
                psycopg2.ProgrammingError,
                psycopg2.DataError,
                psycopg2.errors.CantChangeRuntimeParam,
            ) as e:
                message = f"PostgreSQL refuses the options in VITRAIL_DATABASE_URL: {e.diag.message_primary}"
                raise UnavailableError("bad_setting", message) from None
            if "search_path" in settings:  # pgvector exists once in a database, often in `public`.
                cursor.execute("SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector'")
                settings["search_path"] += "".join(f",{schema}" for (schema,) in cursor)
        return _begin(connection, settings)


def split_options(options: str) -> tuple[dict[str, str], str]:
    """The settings that a transaction can make, and what is left to send at startup."""
    settings = {}

    def take(option: re.Match[str]) -> str:
        name = option["name"].lower().replace("-", "_")
        if _ONLY_AT_STARTUP.fullmatch(name):
            return option[0]
        settings[name] = re.sub(r"\\(.)", r"\1", option["value"])
        return ""

    return settings, _OPTION.sub(take, options).strip()


def names_in(setting: str) -> list[str]:
    """Read a list such as `Mine, "$user"` as PostgreSQL does."""
    found = re.findall(r'"((?:[^"]|"")*)"|([^,\s]+)', setting)
    return [quoted.replace('""', '"') or bare.lower() for quoted, bare in found]


def _begin(connection: Connection, settings: Mapping[str, str]) -> str:
    statements: list[sql.Composable] = [sql.SQL("BEGIN ISOLATION LEVEL READ COMMITTED")]
    for name, value in settings.items():
        values = (name in _LISTS_OF_NAMES and names_in(value)) or [value]
        literals = sql.SQL(", ").join(map(sql.Literal, values))
        statements.append(sql.SQL("SET LOCAL {} = {}").format(sql.Identifier(*name.split(".")), literals))
    return sql.SQL("; ").join(statements).as_string(connection)
