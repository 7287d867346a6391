"""Write analyses to a file, in the form that its name asks for."""

from collections.abc import Sequence
from pathlib import Path

from rto_mcp.api.analyze import Terms
from rto_mcp.api.analyze.batch import Diagnosis
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.store import write_atomic
from rto_mcp.report.markdown import format_analysis


def refuse_overwriting(paths: Sequence[Path], diagnosis: Diagnosis) -> None:
    for path in paths:
        if path.resolve() == Path(diagnosis.result.source).resolve():
            raise InputError(f"{path} is the trace itself; choose another name for the report")


def write_analyses(path: Path, diagnoses: Sequence[Diagnosis], instructions: Sequence[str] = ()) -> None:
    for each in diagnoses:
        refuse_overwriting([path], each)
    match path.suffix.lower():
        case ".html" | ".htm":
            text = _page(diagnoses, instructions)
        case ".json" | ".jsonl":
            text = "".join(each.result.model_dump_json() + "\n" for each in diagnoses)
        case _:
            text = "\n".join(format_analysis(each.result) for each in diagnoses)
    write_atomic(path, text)


def _page(diagnoses: Sequence[Diagnosis], instructions: Sequence[str]) -> str:
    from rto_mcp.report.html import trace_page

    only, *others = diagnoses
    if others or only.trace is None:
        raise InputError("an HTML report shows one run; name one (FILE#2 picks from several), or use `rto scan -o`")
    return trace_page(only.trace, only.result, Terms.of(only.trace, Access(), instructions).instructions)
