"""Every setting of the servers and workers. Each is also the environment variable `VITRAIL_<NAME>`."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from vitrail.errors import InputError


class OwnHost(BaseModel):
    """What the owner of a host allows there."""

    model_config = ConfigDict(extra="forbid")

    connections: int | None = Field(None, ge=1, le=1024, description="Replaces the limit on open requests.")
    robots: bool = Field(True, description="False skips robots.txt and X-Robots-Tag.")
    headers: dict[str, SecretStr] = Field({}, description="Sent to this host and to no other.")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VITRAIL_", env_ignore_empty=True)

    database_url: SecretStr | None = Field(None, description="PostgreSQL with pgvector.")
    database_disk: Path | None = Field(
        None, description="Any folder on PostgreSQL's disk, to read its free space. `vitrail up` sets it."
    )
    broker_url: SecretStr | None = Field(None, description="Redis.")
    token: SecretStr | None = Field(None, description="When set, every request needs it.")
    allow_private: Annotated[list[IPv4Network | IPv6Network], NoDecode] = Field(
        [], description="Non-public networks that may be fetched from, separated by commas."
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

    @field_validator("allow_private", mode="before")
    @classmethod
    def _split_networks(cls, value: object) -> object:
        if isinstance(value, str):
            return [ip_network(network, strict=False) for network in value.replace(",", " ").split()]
        return value

    @field_validator("own_hosts")
    @classmethod
    def _fold_host_names(cls, hosts: dict[str, OwnHost]) -> dict[str, OwnHost]:
        return {name.lower(): rules for name, rules in hosts.items()}


def load_settings() -> Settings:
    """Read the environment, naming the variable that is wrong."""
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"VITRAIL_{str(problem['loc'][0]).upper()}"
        raise InputError("bad_setting", f"{name} is not valid: {problem['msg']}.") from None
    except SettingsError:
        raise InputError("bad_setting", "VITRAIL_OWN_HOSTS is not valid JSON.") from None
