"""Fuzz one parser with atheris (`pip install atheris`).

    python -m benchmarks.fuzz seeds FOLDER      keep what the readers' tests read, to start from
    python -m benchmarks.fuzz TARGET FOLDER [--cpu-seconds 300]
    python -m benchmarks.fuzz report FOLDER

A fault is a crash, any exception but an RtoError, a broken promise such as a quote that is not in its step, or an input
that takes over five CPU-seconds. The first input to show each is saved in FOLDER/TARGET with its traceback, and the
search goes on. A search can be stopped and continued: `--cpu-seconds` counts the earlier ones too, and not starting up.
"""

import argparse
import ast
import gc
import json
import os
import random
import signal
import sys
import time
import traceback
import types
import zlib
from contextlib import suppress
from pathlib import Path

import atheris

from rto_mcp.core.errors import RtoError

SLOW = 5
ODD = [None, True, 0, -1, 1.5, 10**30, 1e308, "", " ", "\ud800", "9" * 5000, [], [None], [[]], [{}], {}, {"": None}]


def keep_seeds(folder):
    import pytest

    from rto_mcp import readers

    def keeping(file, source, read=readers._read):
        data = file.read(20_000)
        file.seek(0)
        traces = read(file, source)
        if len(data) < 20_000:
            (kept := folder / "seeds" / traces[0].format).mkdir(parents=True, exist_ok=True)
            (kept / f"{zlib.crc32(data):08x}").write_bytes(data)
        return traces

    readers._read = keeping
    pytest.main(["-q", "tests/readers", "--ignore=tests/readers/test_bad_input.py"])


def report(folder):
    from benchmarks.fuzz_targets import TARGETS

    print("| Target | CPU-seconds | Executions | Faults |\n|---|---|---|---|")
    for name in TARGETS:
        tally, faults = (
            _tally(folder / name),
            len([*folder.glob(f"{name}/fault-*.txt"), *folder.glob(f"{name}/crash-*")]),
        )
        print(f"| `{name}` | {tally['seconds']:.0f} | {tally['runs']:,} | {faults} |")


def _tally(folder):
    path = folder / "tally.json"
    return json.loads(path.read_text()) if path.exists() else {"seconds": 0, "runs": 0}


class Search:
    def __init__(self, target, folder, seconds):
        self.target, self.folder, self.seconds = target, folder, seconds
        self.tally, self.counted = _tally(folder), time.process_time()

    def attempt(self, data):
        signal.setitimer(signal.ITIMER_VIRTUAL, SLOW)
        try:
            with suppress(RtoError):
                self.target(data)
        except (Exception, TooSlow) as error:
            places = traceback.extract_tb(error.__traceback__)
            place = next((place for place in reversed(places) if "rto_mcp" in place.filename), places[-1])
            saved = self.folder / f"fault-{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
            if not saved.exists():
                saved.write_bytes(data)
                saved.with_suffix(".txt").write_text(traceback.format_exc(-12), errors="replace")
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        self.tally["runs"] += 1
        if (now := time.process_time()) > self.counted + 2:
            self.tally["seconds"] += now - self.counted
            self.counted = now
            (self.folder / "tally.json").write_text(json.dumps(self.tally))
            if self.tally["seconds"] >= self.seconds:
                os._exit(0)  # libFuzzer knows only limits on wall time and on runs


class TooSlow(BaseException):
    @classmethod
    def throw(cls, *_):
        raise cls


def words_in(modules):
    """The short strings in a parser's source: the names of the fields and types that it knows."""
    files = [module.__file__ for name, module in sys.modules.items() if name.startswith(modules)]
    nodes = (node for file in files for node in ast.walk(ast.parse(Path(file).read_bytes())))
    names = (getattr(node, "value", None) or getattr(getattr(node, "target", None), "id", None) for node in nodes)
    return sorted({name for name in names if isinstance(name, str) and len(name) < 60})


def mutated(data, size, seed, words):
    """Nearly every change of bytes breaks JSON, so most changes are made to its values instead."""
    dice = random.Random(seed)
    if dice.random() < 0.8:
        for texts in [data], data.splitlines():
            with suppress(ValueError, RecursionError):
                values = [json.loads(text) for text in texts]
                for _ in range(dice.randint(1, 3)):
                    _change(values, dice, words)
                return "".join(json.dumps(value) + "\n" for value in values).encode()[:size]
    if dice.random() < 0.3:
        at = dice.randint(0, len(data))
        word = dice.choice([dice.choice(words).encode(errors="replace"), data[at : at + 4] * 1000])
        return (data[:at] + word + data[at:])[:size]
    return atheris.Mutate(data, size)


def _change(values, dice, words):
    places = [(values, key) for key in range(len(values))]
    for holder, key in places:
        if isinstance(inner := holder[key], dict | list):
            places += [(inner, each) for each in (inner if isinstance(inner, dict) else range(len(inner)))]
    if not places:
        return
    (holder, key), (other, other_key) = dice.choices(places, k=2)
    new = json.loads(json.dumps(dice.choice([dice.choice(ODD), dice.choice(words), other[other_key]])))
    match dice.randrange(6):
        case 0:
            del holder[key]
        case 1 if isinstance(holder, dict):
            holder[dice.choice(words)] = new
        case 1:
            holder.insert(dice.randint(0, len(holder)), json.loads(json.dumps(holder[key])))
        case 2 | 3 if isinstance(holder[key], str):
            text = holder[key].encode(errors="replace")
            holder[key] = mutated(text, len(text) + 4100, dice.random(), words).decode(errors="replace")
        case _:
            holder[key] = new


def search(name, root, seconds):
    from benchmarks.fuzz_targets import TARGETS

    if name not in TARGETS:
        raise SystemExit(f"the targets are: {' '.join(TARGETS)}")
    target, folder = TARGETS[name], root / name
    if _tally(folder)["seconds"] >= seconds:
        return
    (inputs := folder / "inputs").mkdir(parents=True, exist_ok=True)
    kept = [file.read_bytes() for format in target.formats for file in sorted(root.glob(f"seeds/{format}/*"))]
    for number, seed in enumerate([*target.seeds(), *kept]):
        (inputs / f"seed-{number}").write_bytes(data := seed if isinstance(seed, bytes) else seed.encode())
        with suppress(RtoError):
            target.run(data)  # which imports all that it needs
    modules = tuple(f"rto_mcp.{module}" for module in target.modules.split())
    _instrument(modules + (("rto_mcp.readers",) if target.formats else ()))
    words = words_in(modules)
    signal.signal(signal.SIGVTALRM, TooSlow.throw)
    flags = [f"-artifact_prefix={folder}/", "-max_len=60000", "-timeout=99999", "-report_slow_units=9999"]
    atheris.Setup(
        [sys.argv[0], str(inputs), *flags],
        Search(target.run, folder, seconds).attempt,
        custom_mutator=lambda data, size, seed: mutated(data, size, seed, words),
    )
    atheris.Fuzz()


def _instrument(modules):
    """Only the parser's own functions guide the search, so that the rest runs at full speed."""
    for function in gc.get_objects():
        is_ours = type(function) is types.FunctionType and (function.__module__ or "").startswith(modules)
        if is_ours and "<" not in function.__code__.co_filename and "<locals>" not in function.__code__.co_qualname:
            atheris.instrument_func(function)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cpu-seconds", type=int, default=300)
    options = parser.parse_args()
    if command := {"seeds": keep_seeds, "report": report}.get(options.target):
        command(options.folder.absolute())
    else:
        search(options.target, options.folder, options.cpu_seconds)


if __name__ == "__main__":
    main()
