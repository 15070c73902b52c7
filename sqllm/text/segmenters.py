"""The statistical models that cut text into words: jieba's, and sentence pieces."""

import base64
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sqllm.errors import missing_extra
from sqllm.settings import MARKERS, Settings
from sqllm.support import progress

Span = tuple[str, int, int]  # a word, and where it starts and ends in the text

_MARKER_OR_LINE_END = re.compile(f"({'|'.join(MARKERS)}|[\r\n])")
_SPACES = r"[\s\0\u200b\ufeff]+"
_UNICODE_SPACES, _SPACES_OR_CHARACTER = re.compile(_SPACES), re.compile(f"{_SPACES}|.")
_BYTE_PIECES = re.compile("(?:<0x[0-9A-F]{2}>)+")


class Segmenter(NamedTuple):
    cut: Callable[[str], list[str]]
    cut_with_places: Callable[[str], list[Span]]

    def spaced(self, text: str) -> str:
        """Put spaces between the words, leaving markers and line ends whole."""
        pieces = _MARKER_OR_LINE_END.split(text)
        pieces[::2] = (" ".join(self.cut(_UNICODE_SPACES.sub(" ", piece))) for piece in pieces[::2])
        return " ".join(pieces)

    def spans(self, text: str) -> list[Span]:
        """What `spaced` puts spaces between."""
        spans, first = [], 0
        for number, piece in enumerate(_MARKER_OR_LINE_END.split(text)):
            if number % 2:
                spans.append((piece, first, first + len(piece)))
            else:
                places = [first + found.start() for found in _SPACES_OR_CHARACTER.finditer(piece)]
                places.append(first + len(piece))
                words = self.cut_with_places(_UNICODE_SPACES.sub(" ", piece))
                spans += [(word, places[start], places[end]) for word, start, end in words]
            first += len(piece)
        return spans


def segmenter_of(settings: Settings) -> Segmenter | None:
    if settings.tokenizer == "jieba":
        import rjieba

        if settings.segmenter_version:
            compare_versions(settings.segmenter_version, segmenter_version("jieba"), "this model")
        return Segmenter(rjieba.cut, rjieba.tokenize)
    if not settings.piece_model:
        return None
    pieces = load_pieces(base64.b64decode(settings.piece_model))

    def cut_with_places(text: str) -> list[Span]:
        found, spans = pieces.encode(text, out_type="offset_mapping"), []
        for piece, (start, end) in zip(found["pieces"], found["offsets"], strict=True):
            if _BYTE_PIECES.fullmatch(piece):  # each byte stands for all of its character
                end = max(end, min(start + 1, len(text)))
            elif end - start > 1 and text[start] == " ":
                start += 1
            spans.append((piece, start, end))
        return spans

    return Segmenter(lambda text: pieces.encode(text, out_type=str), cut_with_places)


def segmenter_version(tokenizer: str) -> str | None:
    """Only jieba's dictionary comes with its library. Sentence pieces are stored in the model."""
    if tokenizer != "jieba":
        return None
    from importlib.metadata import version

    return version("rjieba")


def compare_versions(theirs: str | None, ours: str | None, what: str) -> None:
    if theirs and ours and theirs != ours:
        progress.notices.warning(
            "the text of %s was cut by rjieba %s, and other text by %s, which cuts some of it "
            "otherwise: install rjieba==%s, or count all text again with one version",
            *(what, theirs, ours, theirs),
        )


def load_pieces(model: bytes) -> Any:
    try:
        from sentencepiece import SentencePieceProcessor
    except ImportError:
        raise missing_extra("this tokenizer", "sentencepiece", "sentencepiece") from None
    return SentencePieceProcessor(model_proto=model)


def join_pieces(pieces: list[str]) -> str:
    def characters(found: re.Match[str]) -> str:
        return bytes.fromhex(re.sub("<0x|>", "", found[0])).decode(errors="replace")

    return _BYTE_PIECES.sub(characters, "".join(pieces)).replace("▁", " ").strip()
