"""make_secrets.py FOLDER POSTGRES_ADDRESS REDIS_ADDRESS: make up the passwords that FOLDER lacks."""

import os
import secrets
import sys
from pathlib import Path


def write(path: Path, text: str) -> None:
    draft = path.with_suffix(".new")
    with draft.open("w") as file:
        print(text, file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(path)


def password(path: Path) -> str:
    if not path.exists():
        write(path, secrets.token_hex(24))
    return path.read_text().strip()


def make_secrets(folder: Path, postgres: str, redis: str) -> None:
    os.umask(0o077)
    password(folder / "token")
    postgres_password = password(folder / "postgres_password")
    redis_password = password(folder / "redis_password")
    write(folder / "database_url", f"postgresql://vitrail:{postgres_password}@{postgres}/vitrail")
    write(folder / "broker_url", f"redis://:{redis_password}@{redis}/0")
    write(folder / "redis.conf", f"requirepass {redis_password}")
    print("To see the login token: docker compose exec web cat /secrets/token")


if __name__ == "__main__":
    make_secrets(Path(sys.argv[1]), *sys.argv[2:])
