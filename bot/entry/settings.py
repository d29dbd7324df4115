"""The deployment's settings, read once from the environment."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from bot.entry.errors import Problem

PREFIX = "BASELINE_BOT_"
# A bucket's global name, and its name in a region such as `s3.us-east-2` or the older `s3-us-west-2`.
S3_HOSTS = ("*.s3.amazonaws.com", "*.s3[.-]*-[0-9].amazonaws.com")


def _split(hosts: object) -> object:
    return (
        [host.strip().lower() for host in hosts.split(",") if host.strip()]
        if isinstance(hosts, str)
        else hosts
    )


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, extra="ignore", frozen=True)

    app_id: str | None = None
    private_key: SecretStr | None = None
    private_key_file: Path | None = None
    token: SecretStr | None = Field(None, validation_alias="GITHUB_TOKEN")
    api_url: str = Field("https://api.github.com", validation_alias="GITHUB_API_URL", pattern="^https?://.")
    webhook_secret: SecretStr | None = None
    database_url: SecretStr = SecretStr("sqlite:///baseline-bot.sqlite")
    result_hosts: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)] = S3_HOSTS
    download_seconds: float = Field(120, gt=0, le=3_600)
    history_file: Path | None = None  # For `handle`: where a sweep writes the history page.
    history_days: int = Field(400, ge=1)
    batch_seconds: float = Field(300, ge=0)


def read_settings(env_file: Path | None = None) -> Settings:
    """Reads the settings from the environment, and from `env_file` if one is given.

    No file is read by default: one in an untrusted checkout could send the token elsewhere.
    """
    try:
        return Settings(_env_file=env_file)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        raise Problem(f"{name if name.isupper() else PREFIX + name.upper()}: {first['msg']}") from None
