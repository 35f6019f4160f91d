"""Where downloads and reusable intermediate results are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir(name: str) -> Path:
    """Return one folder of the cache, private to the user. `PATHLENS_CACHE` moves the cache."""
    folder = Path(os.environ.get("PATHLENS_CACHE") or user_cache_path("pathlens")) / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
