"""Which files a caller may name."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.core.errors import InputError


@dataclass(frozen=True)
class Access:
    """A local caller is the user, and may name any file. A remote one stays under the allowed folders."""

    project: Path = field(default_factory=Path.cwd)
    """The folder that relative paths start from."""
    remote: bool = False
    allowed: tuple[Path, ...] = ()

    @classmethod
    def for_remote(cls, folders: tuple[Path, ...] = ()) -> "Access":
        """With no folder named, the working folder is allowed, unless that would open the whole home folder."""
        if not folders and not Path.home().resolve().is_relative_to(Path.cwd()):
            folders = (Path.cwd(),)
        return cls(folders[0] if folders else Path.cwd(), remote=True, allowed=folders)

    def permits(self, path: str | Path) -> bool:
        if "\0" in str(path):
            return False
        if not self.remote:
            return True
        real = Path(os.path.realpath(self._full(path)))
        return any(real.is_relative_to(os.path.realpath(folder)) for folder in self.allowed)

    def check(self, path: str | Path) -> Path:
        """The path to use. A refusal does not say whether the file exists."""
        if "\0" in str(path):
            raise InputError("a path cannot hold a NUL character")
        if not self.permits(path):
            raise InputError(
                f"{path} is outside the folders that this server may use; whoever starts it can add one with "
                "`rto serve --http --allow FOLDER`, or send the run itself to capture_trace as `messages`"
            )
        return self._full(path)

    def _full(self, path: str | Path) -> Path:
        return self.project / os.path.expanduser(path)  # noqa: PTH111  (Path.expanduser raises on an unknown user)
