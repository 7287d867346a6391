import pytest

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import printable, read_text, shorten


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "prompt").write_bytes(f"café{newline}→".encode(encoding))
    assert read_text(tmp_path / "prompt") == "café\n→"


@pytest.mark.parametrize(("data", "cause"), [("café".encode("cp1252"), "not UTF-8"), (b"ELF\2\1\0\0", "binary")])
def test_other_bytes_are_refused_with_the_cause(tmp_path, data, cause):
    (tmp_path / "prompt").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path / "prompt")


def test_printable_text_cannot_drive_a_terminal():
    assert printable("\x1b[2J\x1b]0;title\x07a\rb\x9b\u202ec\udcb2\n\td") == "abc\ufffd\n\td"


def test_shorten_gives_one_line_and_marks_a_cut():
    assert shorten("one\n two", 10) == "one two"
    assert shorten("one two three", 10) == "one two t…"
