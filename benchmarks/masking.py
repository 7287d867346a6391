"""How well secrets are masked, how much else is, and how fast.

    python -m benchmarks.masking misses SHAPES.jsonl [--show]
    python -m benchmarks.masking sessions FOLDER [--show]

A shape is a JSON object with `text`, the `secret` in it, and its `kind`. It is missed if any six characters in a row of
the secret are still to be read. `sessions` masks every text of real runs, and `--show` lists what it masked, to be
judged by a reader: it prints whatever real secrets they hold.
"""

import argparse
import json
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from rto_mcp.core.errors import InputError
from rto_mcp.core.redaction import find_secrets, redact
from rto_mcp.core.text import without_escapes
from rto_mcp.readers import read_file

PIECE = 6


def is_missed(text, secret):
    text, shown = without_escapes(text), redact(text)
    pieces = {secret[at : at + PIECE] for at in range(max(1, len(secret) - PIECE + 1))}
    return any(shown.count(piece) > text.replace(secret, "[secret]").count(piece) for piece in pieces)


def misses(path, show):
    shapes = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    if absent := [shape for shape in shapes if shape["secret"] not in without_escapes(shape["text"])]:
        raise SystemExit(f"{len(absent)} texts do not hold their secret, the first of kind {absent[0]['kind']}")
    missed = [shape for shape in shapes if is_missed(shape["text"], shape["secret"])]
    for shape in missed if show else ():
        print(f"{shape['kind']}: {shape['secret'][:60]!r} in {redact(shape['text'])[:400]!r}")
    print(f"{len(missed)} of {len(shapes)} missed ({len(missed) / len(shapes):.1%})")


def sessions(folder, show):
    texts = []
    for file in sorted(folder.rglob("*.json*")):
        with suppress(InputError):
            texts += [text for trace in read_file(file) for step in trace.steps for text in step.texts()]
    start = time.process_time()
    found = [(text, find_secrets(text)) for text in texts]
    seconds, size = time.process_time() - start, sum(map(len, texts))
    secrets = [(text, secret) for text, each in found for secret in each]
    for text, secret in {secret.value: (text, secret) for text, secret in secrets}.values() if show else ():
        lead = without_escapes(text)[: secret.start].rpartition("\n")[2][-40:]
        print(f"{secret.confidence:8} {lead!r} {secret.value[:60]!r}")
    values = Counter(secret.value for _, secret in secrets)
    print(
        f"{size / 1e6:.1f} million characters in {len(texts):,} texts, at {size / 1e6 / seconds:.0f} million a second"
    )
    print(f"{len(values):,} values masked in {len(secrets):,} places: {sum(map(len, values.elements())):,} characters")
    print("places by confidence:", dict(Counter(secret.confidence for _, secret in secrets)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["misses", "sessions"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    {"misses": misses, "sessions": sessions}[options.measure](options.path, options.show)


if __name__ == "__main__":
    main()
