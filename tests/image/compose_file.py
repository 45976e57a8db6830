"""docker-compose.yml, as Compose itself reads it."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from tests.harness import require

ROOT = Path(__file__).parents[2]


def config(folder, **dot_env):
    """What `docker compose config` prints for a copy in `folder`, with these variables in its .env."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    if dot_env:
        (folder / ".env").write_text("".join(f"{key}={value}\n" for key, value in dot_env.items()))
    env = {key: value for key, value in os.environ.items() if not key.startswith(("DROPDEX_", "COMPOSE_"))}
    return json.loads(
        subprocess.check_output([*_compose(), "config", "--format", "json"], cwd=folder, env=env)
    )


@cache
def _compose():
    def is_version_2(command):
        version = shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True)
        return version and version.stdout.startswith(b"Docker Compose version")

    return require(next(filter(is_version_2, (["docker", "compose"], ["docker-compose"])), None), "Compose")
