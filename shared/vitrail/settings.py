"""Every setting of the servers and workers. Each is also the environment variable `VITRAIL_<NAME>`."""

import csv
import re
from collections.abc import Iterator
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from vitrail.errors import InputError
from vitrail.wording import first_problem

# Workers take these from the web server, unless they are given their own.
FETCH_RULES = (
    "allow_private",
    "proxy_resolves",
    "host_connections",
    "own_hosts",
    "user_agent",
    "max_image_bytes",
    "fetch_seconds",
    "retry_seconds",
)

SHORTEST_TOKEN = 16
DEFAULT_SUBJECT_MODEL = "google/siglip2-base-patch16-224"

_ESCAPE_IT = "in a password, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25"


class OwnHost(BaseModel):
    """What the owner of a host allows there."""

    model_config = ConfigDict(extra="forbid")

    connections: int | None = Field(None, ge=1, le=1024, description="Replaces the limit on open requests.")
    robots: bool = Field(True, description="False skips robots.txt and X-Robots-Tag.")
    headers: dict[str, SecretStr] = Field({}, description="Sent to this host and to no other.")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VITRAIL_", env_ignore_empty=True, hide_input_in_errors=True)

    database_url: SecretStr | None = Field(
        None, description="PostgreSQL with pgvector, as `postgresql://USER:PASSWORD@HOST/NAME`."
    )
    database_disk: Path | None = Field(
        None, description="Any folder on PostgreSQL's disk, to read its free space. `vitrail up` sets it."
    )
    broker_url: SecretStr | None = Field(None, description="Redis, as `redis://:PASSWORD@HOST/0`.")
    storage: str | None = Field(
        None,
        description="A folder or `s3://BUCKET/PREFIX` for kept images. Default: `images` in the data folder.",
    )
    token: SecretStr | None = Field(None, description="When set, every request needs it.")
    search_token: SecretStr | None = Field(None, description="A second token, which may look but not change.")
    allow_private: Annotated[list[IPv4Network | IPv6Network], NoDecode] = Field(
        [], description="Non-public networks that may be fetched from, separated by commas, or `none`."
    )
    proxy_resolves: bool = Field(
        False, description="Leave names that do not resolve here to the proxy, and so to its rules alone."
    )
    dns_servers: Annotated[list[str], NoDecode] = Field(
        [], description="Addresses of DNS servers to use in place of the system's, separated by commas."
    )
    host_connections: int = Field(8, ge=1, le=1024, description="Open requests per host, over all workers.")
    own_hosts: dict[str, OwnHost] = Field(
        {}, description="JSON: a host name, with its port if any, to rules."
    )
    user_agent: str = Field("Vitrail/0.1 (self-hosted image search)", description="Sent with each request.")
    max_image_bytes: int = Field(128 * 2**20, ge=1, description="The largest file fetched or accepted.")
    fetch_seconds: float = Field(60, gt=0, description="Time for one whole download.")
    describe_seconds: float = Field(30, gt=0, description="Time to decode and describe one image.")
    retry_seconds: float = Field(2, gt=0, description="The first wait before a retry. Each next one doubles.")
    lease_seconds: float = Field(15, ge=2, description="How long a silent worker keeps its work.")
    subject_model: str | None = Field(
        None, description="Turns search by subject on: a SigLIP model's Hugging Face name, or its folder."
    )
    subject_collections: Annotated[list[str], NoDecode] = Field(
        [], description="Only these get subject keys. Names separated by commas, set on the web server."
    )
    subject_only: bool = Field(False, description="This worker computes subject keys and nothing else.")
    subject_device: Literal["auto", "cpu"] = Field(
        "auto", description="`auto` computes subject keys on a GPU if there is one, and `cpu` never does."
    )
    log_format: Literal["plain", "json"] = Field(
        "plain", description="`plain`, or `json` for an object a line."
    )
    log_level: Literal["info", "warning", "error"] = Field(
        "warning", description="`info`, `warning` or `error`."
    )
    conda_channel: SecretStr | None = Field(None, description="A mirror of conda-forge, for `vitrail up`.")

    def secrets(self) -> Iterator[str]:
        """What no log may show."""
        headers = [value for host in self.own_hosts.values() for value in host.headers.values()]
        for secret in filter(None, (self.token, self.search_token, *headers)):
            yield from (secret.get_secret_value(), secret.get_secret_value().rpartition(" ")[2])
        for url in filter(None, (self.database_url, self.broker_url)):
            for password in re.findall(r"(?:://[^:/]*:|password=)([^@&\s]+)", url.get_secret_value()):
                yield from (password, unquote(password))

    @field_validator("log_format", "log_level", mode="before")
    @classmethod
    def _fold_case(cls, value: str) -> str:
        return value.lower()

    @field_validator("token", "search_token")
    @classmethod
    def _check_token(cls, token: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if token is None:
            return None
        # A secret read from a file often ends in a newline, which no header could carry.
        token = SecretStr(token.get_secret_value().strip())
        if not re.fullmatch("[ -~]+", token.get_secret_value()):
            raise ValueError("a token is made of printable ASCII characters")
        if _is_weak(token.get_secret_value()):
            raise ValueError(
                f"it is easy to guess. A token has {SHORTEST_TOKEN} characters or more, which do not just "
                "repeat. Make one with `openssl rand -hex 24`"
            )
        if info.field_name == "search_token" and info.data.get("token") in (None, token):
            raise ValueError("it needs a VITRAIL_TOKEN that differs from it")
        return token

    @field_validator("database_url")
    @classmethod
    def _check_database_url(cls, url: SecretStr | None) -> SecretStr | None:
        """libpq quotes what it cannot read, which may be a piece of the password."""
        from psycopg2 import ProgrammingError
        from psycopg2.extensions import parse_dsn

        try:
            parts = parse_dsn(url.get_secret_value()) if url else {}
        except (ProgrammingError, UnicodeError):
            parts = None
        if parts is None or "@" in parts.get("host", "") + parts.get("port", "") + parts.get("dbname", ""):
            raise ValueError(f"it is not of the form postgresql://USER:PASSWORD@HOST/NAME; {_ESCAPE_IT}")
        return url

    @field_validator("broker_url")
    @classmethod
    def _check_broker_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        text = url.get_secret_value()
        if text.lower().startswith(("sentinel", "redis+sentinel", "rediss+sentinel")):
            raise ValueError(
                "Redis Sentinel is not supported. Name one Redis server, or an address that follows the "
                "primary. Redis only wakes the workers, so losing it loses no data"
            )
        try:
            parts = urlsplit(text)
            numbered = parts.scheme in ("redis", "rediss") and re.fullmatch("/?[0-9]*", parts.path)
            known = numbered or parts.scheme == "redis+socket"
            sound = known and parts.port != 0 and parts.netloc.count("@") == text.count("@")
        except ValueError:
            sound = False
        if not sound:
            raise ValueError(f"it is not of the form redis://:PASSWORD@HOST/0; {_ESCAPE_IT}")
        return SecretStr(_verifying(text)) if parts.scheme == "rediss" else url

    @field_validator("storage")
    @classmethod
    def _check_storage(cls, location: str | None) -> str | None:
        """A relative path would name another folder in each process."""
        if location and not (
            location.startswith(("/", "~")) or re.fullmatch(r"s3://[\w.-]+(/[^?]*)?", location)
        ):
            raise ValueError("it is neither the full path of a folder nor of the form s3://BUCKET/PREFIX")
        return location

    @field_validator("allow_private", mode="before")
    @classmethod
    def _split_networks(cls, value: object) -> object:
        if value == "none":
            return []
        if isinstance(value, str):
            return [ip_network(network, strict=False) for network in value.replace(",", " ").split()]
        return value

    @field_validator("dns_servers", mode="before")
    @classmethod
    def _split_servers(cls, value: str | list[str]) -> list[str]:
        servers = value.replace(",", " ").split() if isinstance(value, str) else value
        for server in servers:
            if not (parts := re.fullmatch(r"(\[.+\]|[0-9.]+)(?::[1-9][0-9]{0,4})?", server)):
                raise ValueError("each is an IP address, as in 10.0.0.2, 10.0.0.2:5353 or [fd00::2]")
            ip_address(parts[1].strip("[]"))
        return servers

    @field_validator("subject_collections", mode="before")
    @classmethod
    def _split_names(cls, value: object) -> object:
        """As a line of CSV, so that a name with a comma can stand in quotes."""
        if isinstance(value, str):
            return [name.strip() for name in next(csv.reader([value], skipinitialspace=True)) if name.strip()]
        return value

    @field_validator("own_hosts")
    @classmethod
    def _fold_host_names(cls, hosts: dict[str, OwnHost]) -> dict[str, OwnHost]:
        return {name.lower(): rules for name, rules in hosts.items()}


def _is_weak(token: str) -> bool:
    """A random token has a new run of three characters at nearly every place."""
    runs = {token[start : start + 3] for start in range(len(token) - 2)}
    return len(token) < SHORTEST_TOKEN or len(runs) < 12


def _verifying(url: str) -> str:
    """Celery checks no certificate unless the URL asks it to, or when it cannot read what the URL asks."""
    address, _, query = url.partition("?")
    options = {"ssl_cert_reqs": "required"} | {name: given[-1] for name, given in parse_qs(query).items()}
    options["ssl_cert_reqs"] = wanted = options["ssl_cert_reqs"].lower().removeprefix("cert_")
    if wanted not in ("required", "optional", "none"):
        raise ValueError("ssl_cert_reqs is `required` or `none`")
    options.setdefault("ssl_check_hostname", str(wanted != "none").lower())
    return f"{address}?{urlencode(options)}"


def variable(setting: str) -> str:
    return f"VITRAIL_{setting.upper()}"


def load_settings() -> Settings:
    """Read the environment, naming the variable that is wrong."""
    try:
        return Settings()
    except ValidationError as error:
        place, reason = first_problem(error)
        raise InputError("bad_setting", f"{variable(place[0])} is not valid: {reason}.") from None
    except SettingsError:
        raise InputError("bad_setting", "VITRAIL_OWN_HOSTS is not valid JSON.") from None
