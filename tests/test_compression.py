"""A compressed file gives all of its text or an error, however it was joined, cut or damaged."""

import bz2
import gzip
import lzma
import sys
from contextlib import suppress

import pytest

from sqllm import InputError
from sqllm.text.compression import read_chunks

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    # The zstd program adds a checksum by default, and Python does not.
    ".zst": lambda text: zstd.compress(text, options={zstd.CompressionParameter.checksum_flag: 1}),
}
TEXTS = [b"".join(b"%s line %d\n" % (name, n) for n in range(20)) for name in (b"a", b"b", b"c")]
WHOLE = b"".join(TEXTS)


def read(path, content):
    path.write_bytes(content)
    return b"".join(read_chunks(path))


@pytest.mark.parametrize("suffix", COMPRESS)
def test_any_changed_byte_gives_an_error_or_the_whole_text(tmp_path, suffix):
    content, path = b"".join(map(COMPRESS[suffix], TEXTS)), tmp_path / f"a{suffix}"
    assert read(path, content) == read(tmp_path / "unnamed", content) == WHOLE
    for place, byte in enumerate(content):
        for other in {0, byte ^ 0xFF, byte ^ 1 << place % 8}:
            with suppress(InputError):
                assert read(path, content[:place] + bytes([other]) + content[place + 1 :]) == WHOLE


@pytest.mark.parametrize("suffix", COMPRESS)
def test_a_cut_inside_any_stream_is_an_error(tmp_path, suffix):
    before = b""
    for stream in map(COMPRESS[suffix], TEXTS):
        for size in range(1, len(stream)):
            with pytest.raises(InputError, match="truncated or damaged"):
                read(tmp_path / f"a{suffix}", before + stream[:size])
        before += stream


@pytest.mark.parametrize("padding", [4, 2**17])
@pytest.mark.parametrize("suffix", [".xz", ".gz", ".bz2"])
def test_streams_may_be_padded(tmp_path, suffix, padding):
    content = b"".join(COMPRESS[suffix](text) + bytes(padding) for text in TEXTS)
    assert read(tmp_path / f"a{suffix}", content) == WHOLE


@pytest.mark.parametrize("suffix", COMPRESS)
def test_appended_text_is_not_dropped(tmp_path, suffix):
    with pytest.raises(InputError, match="truncated or damaged"):
        read(tmp_path / f"a{suffix}", COMPRESS[suffix](WHOLE) + b"one more line\n")


@pytest.mark.parametrize("suffix", [".xz", ".bz2"])
def test_a_stream_that_expands_far_comes_in_pieces(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_bytes(COMPRESS[suffix](b"a" * 3 * 2**20) * 2)
    assert list(map(len, read_chunks(path))) == [2**20] * 6


def test_text_that_starts_like_bzip2_is_text(tmp_path):
    assert read(tmp_path / "a.txt", b"BZh is a signature") == b"BZh is a signature"
