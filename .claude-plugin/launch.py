"""Start rto from the plugin's own files, building its environment in the plugin's data folder on first use.

Nothing is built where rto is installed already, as in a checkout after `make demo`, so that needs no network.
This runs on whatever `python3` the user has, so it keeps to Python 3.8 and the standard library.
Stdin and stdout belong to the MCP client: nothing here reads the one or writes to the other.
"""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("CLAUDE_PLUGIN_DATA") or Path.home() / ".cache" / "rto-plugin").resolve()
LOG = DATA / "build.log"
LAUNCH = [sys.executable, "-I", str(ROOT / ".claude-plugin" / "launch.py")]
STAND_IN = [sys.executable, "-I", str(ROOT / ".claude-plugin" / "stand_in.py")]

# The environment holds only the dependencies, so an update that keeps them needs no new build.
REQUIREMENTS = re.findall(
    r'^\s*"(.+?)",',
    (ROOT / "pyproject.toml").read_text(encoding="utf-8").partition("\ndependencies = [")[2].partition("\n]")[0],
    re.MULTILINE,
)
ENVIRONMENT = DATA / f"venv-{hashlib.sha256(repr(REQUIREMENTS).encode()).hexdigest()[:12]}"
PYTHON = ENVIRONMENT / "bin" / "python"
FINISHED = ENVIRONMENT / "finished"
PIP_FLAGS = ["--no-input", "--no-compile"]
START = "import sys; sys.path.insert(0, sys.argv.pop(1)); import rto_mcp.__main__"
VERSIONS = "import sys; from importlib.metadata import version; print(*map(version, sys.argv[1:]))"


def ready():
    return FINISHED.exists() and PYTHON.exists()


def existing_python():
    """The plugin's environment if it is built; else the checkout's, that of an `rto` on PATH, or this one."""
    if ready():
        return PYTHON
    command = shutil.which("rto")
    beside_command = [Path(command).resolve().with_name("python")] if command and Path(command).is_absolute() else []
    return next(filter(has_rto, [ROOT / ".venv" / "bin" / "python", *beside_command, sys.executable]), None)


def has_rto(python):
    """Whether it has this version of rto, and every dependency that is needed on all Pythons."""
    version = json.loads((ROOT / ".claude-plugin" / "plugin.json").read_bytes())["version"]
    names = [re.match(r"[\w.-]+", requirement)[0] for requirement in REQUIREMENTS if ";" not in requirement]
    probe = [python, "-I", "-c", VERSIONS, "rto-mcp", *names]
    try:
        versions = subprocess.check_output(probe, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, text=True)
    except (OSError, subprocess.CalledProcessError):
        return False
    return versions.split()[:1] == [version]


def recent_python():
    if sys.version_info >= (3, 11):  # noqa: UP036
        return sys.executable
    found = next(filter(None, (shutil.which(f"python3.{minor}") for minor in range(11, 20))), None)
    return found or sys.exit("rto needs Python 3.11 or later, or uv, on PATH")


def with_uv():
    yield ["uv", "venv", "--no-project", "--python", ">=3.11", ENVIRONMENT]
    yield ["uv", "pip", "install", "--python", PYTHON, *REQUIREMENTS]


def with_pip():
    yield [recent_python(), "-I", "-m", "venv", ENVIRONMENT]
    yield [PYTHON, "-I", "-m", "pip", "install", *PIP_FLAGS, *REQUIREMENTS]


def with_outside_pip():
    """Debian's Python cannot put pip into an environment unless python3-venv is installed."""
    yield [recent_python(), "-I", "-m", "venv", "--without-pip", ENVIRONMENT]
    yield [recent_python(), "-m", "pip", "--python", PYTHON, "install", *PIP_FLAGS, *REQUIREMENTS]


def ways():
    """pip follows a uv that failed, since uv does not read the index and certificates that were set up for pip."""
    if shutil.which("uv"):
        yield with_uv()
    yield with_outside_pip() if subprocess.call([recent_python(), "-c", "import ensurepip"]) else with_pip()


def build():
    """One launcher builds while any others wait. What an interrupted build left behind is thrown away."""
    with (DATA / "build.lock").open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if ready():
            return
        os.ftruncate(sys.stdout.fileno(), 0)
        for commands in ways():
            shutil.rmtree(ENVIRONMENT, ignore_errors=True)
            if not any(subprocess.call(command, pass_fds=[lock.fileno()]) for command in commands):
                FINISHED.touch()
                return


def build_apart():
    """The build outlives the session that began it, and no file of the user's project can steer it."""
    DATA.mkdir(parents=True, exist_ok=True)
    print(f"rto: building its environment, once; the log is {LOG}", file=sys.stderr, flush=True)
    with LOG.open("ab") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        subprocess.call([*LAUNCH, "--build"], cwd=DATA, start_new_session=True, **streams)
    if not ready():
        ending = LOG.read_text(encoding="utf-8", errors="replace")[-4000:]
        sys.exit(f"{ending}\nrto: could not build its environment; mend the above, then reconnect with /mcp")


def main(arguments):
    if arguments == ["--build"]:
        return build()
    python = existing_python()
    if not python:
        serves_claude_code = arguments[:1] == ["serve"] and os.environ.get("CLAUDE_CODE_SESSION_ID")
        if serves_claude_code and not os.environ.get("RTO_STAND_IN"):
            os.execve(sys.executable, [*STAND_IN, *LAUNCH, *arguments], {**os.environ, "RTO_STAND_IN": "1"})
        build_apart()
        python = PYTHON
    os.execv(python, [str(python), "-I", "-c", START, str(ROOT), *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
