"""rto's own folders. A hook that starts a process needs them, so this imports no model."""

import os
from pathlib import Path


def data_folder() -> Path:
    """`RTO_HOME`, or the platform's folder for application data."""
    if folder := os.environ.get("RTO_HOME"):
        return Path(folder).expanduser()
    from platformdirs import user_data_path

    return user_data_path("rto", appauthor=False)


def config_folder() -> Path:
    """The folder of the user's own `config.toml` and `.env`."""
    from platformdirs import user_config_path

    return user_config_path("rto", appauthor=False)
