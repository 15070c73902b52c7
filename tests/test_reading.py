import bz2
import gzip
import lzma

import pytest
from xopen import xopen

from sqllm import InputError, OptionError, TextFile
from sqllm.support.paths import COMPRESSION_SUFFIXES
from sqllm.text import compression, lines
from sqllm.text.sources import batches

TEXT = "café au lait\n\n今天 天气\nlast"


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content)
    return [line.rstrip("\r\n") for batch in batches(TextFile(path, **options)) for line in batch]


@pytest.mark.parametrize("chunk_bytes", [1, 3, 2**20])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b[1].txt", TEXT.encode()),
        ("crlf.txt", TEXT.replace("\n", "\r\n").encode()),
        ("cr.txt", TEXT.replace("\n", "\r").encode()),
        ("bom.txt", TEXT.encode("utf-8-sig")),
        ("notepad.txt", TEXT.encode("utf-16")),
        ("big-endian.txt", f"\ufeff{TEXT}".encode("utf-16-be")),
        ("a.txt.gz", gzip.compress(TEXT.encode(), mtime=0)),
        ("a.txt.bz2", bz2.compress(TEXT.encode())),
        ("a.txt.xz", lzma.compress(TEXT.encode())),
        ("unnamed", gzip.compress(TEXT.encode(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_form_gives_the_same_lines(tmp_path, monkeypatch, name, content, chunk_bytes):
    monkeypatch.setattr(compression, "_CHUNK_BYTES", chunk_bytes)
    assert read(tmp_path / name, content) == TEXT.split("\n")


def test_only_lf_and_cr_end_lines(tmp_path):
    assert read(tmp_path / "a", "a\fb\x85c\u2028d\n".encode()) == ["a\fb\x85c\u2028d"]


def test_another_encoding_must_be_named(tmp_path):
    content = "one\r\ntwo\r\n今天天气\r\n".encode("gbk")
    with pytest.raises(InputError, match=r"gbk\.txt, line 3: .*encoding=.*gb18030 for .* big5 for"):
        read(tmp_path / "gbk.txt", content)
    assert read(tmp_path / "gbk.txt", encoding="gb18030") == ["one", "two", "今天天气"]
    with pytest.raises(OptionError, match="unknown encoding 'base64'"):
        read(tmp_path / "gbk.txt", encoding="base64")


@pytest.mark.parametrize("suffix", COMPRESSION_SUFFIXES)
def test_a_truncated_archive_is_refused(tmp_path, suffix):
    path = tmp_path / f"a.txt{suffix}"
    with xopen(path, "w", threads=0) as file:
        file.writelines(f"line {number}\n" for number in range(5000))
    assert len(read(path)) == 5000
    with pytest.raises(InputError, match="truncated or damaged"):
        read(path, path.read_bytes()[:-9])


def test_text_that_stops_inside_a_character_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 2: .*cut off"):
        read(tmp_path / "a.txt", "a\n好".encode()[:-1])


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_CHARACTERS", 2**21)
    with pytest.raises(InputError, match="line 2: longer than the limit"):
        read(tmp_path / "a.gz", gzip.compress(b"short\n" + b"a" * 2**23))


@pytest.mark.parametrize("encoding", ["utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("given", ["utf-8", "utf-32"])
def test_utf_32_is_read_by_its_mark(tmp_path, encoding, given):
    content = f"\ufeff{TEXT}".encode(encoding)
    assert read(tmp_path / "a", content, encoding=given) == TEXT.split("\n")


@pytest.mark.parametrize(
    ("label", "text", "saved_as"),
    [
        ("big5", "我們去公園 恒碁", "cp950"),
        ("gb2312", "朱镕基 𠀀", "gb18030"),
        ("Shift_JIS", "①髙橋～", "cp932"),
        ("euc-kr", "똠방각하", "cp949"),
        ("latin-1", "\x81é", "latin-1"),
    ],
)
def test_encodings_hold_what_browsers_read_in_them(tmp_path, label, text, saved_as):
    assert read(tmp_path / "a", text.encode(saved_as), encoding=label) == [text]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("rain falls\t120\nsnow falls\t7\n", 'input_format="counts"'),
        ("# text = Rain.\n1\tRain\train\tNOUN\t_\t_\t2\tnsubj\t_\t_\n", "CoNLL"),
        ("1\n00:00:01,000 --> 00:00:03,000\nShut the gate.\n", "subtitles"),
        ("Contents\t1\nIt rained.\nIt\tsnowed in 1998\n", None),
    ],
)
def test_text_that_is_evidently_not_prose_gets_a_notice(tmp_path, caplog, content, cause):
    read(tmp_path / "a.txt", content.encode(), input_format="text")
    assert not caplog.text
    read(tmp_path / "a.txt")
    assert cause in caplog.text if cause else not caplog.text
