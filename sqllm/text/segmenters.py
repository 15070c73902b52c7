"""The statistical models that cut text into words: jieba's, and subword tokenizers."""

import base64
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sqllm.errors import missing_extra
from sqllm.settings import MARKERS, UNK, Settings
from sqllm.support import progress

Span = tuple[str, int, int]  # a word, and where it starts and ends in the text

_MARKER_OR_LINE_END = re.compile(f"({'|'.join(MARKERS)}|[\r\n])")
_APART = "\0"  # stands between texts that are cut together; within a text it is a space
_KEPT_WHOLE = re.compile(f"({'|'.join(MARKERS)}|[\r\n{_APART}])")
_TEXTS_AT_ONCE = 256
_WORTH_A_BATCH = 32  # texts, as sentencepiece starts a thread for each batch
_SPACES = r"[\s\0\u200b\ufeff]+"
_UNICODE_SPACES, _SPACES_OR_CHARACTER = re.compile(_SPACES), re.compile(f"{_SPACES}|.")
_BYTE_PIECES = re.compile("(?:<0x[0-9A-F]{2}>)+")


class Segmenter(NamedTuple):
    cut: Callable[[list[str]], Iterable[str]]  # puts spaces between the words of each text
    cut_with_places: Callable[[str], list[Span]]
    join: Callable[[list[str]], str] | None = None
    pieces: Sequence[str] = ()  # of a subword tokenizer, each at its id

    def spaced(self, text: str) -> str:
        """Put spaces between the words, leaving markers and line ends whole."""
        return self._spaced(text.replace(_APART, " "))

    def all_spaced(self, texts: Sequence[str]) -> list[str]:
        """Many texts in each call of the library, which lets other threads run meanwhile."""
        spaced = []
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            some = (
                str.replace(text, _APART, " ") for text in texts[first : first + _TEXTS_AT_ONCE]
            )
            spaced += self._spaced(_APART.join(some)).split(_APART)
        return spaced

    def _spaced(self, text: str) -> str:
        pieces = _KEPT_WHOLE.split(text)
        pieces[::2] = self.cut(list(map(_with_single_spaces, pieces[::2])))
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
                words = self.cut_with_places(_with_single_spaces(piece))
                spans += [(word, places[start], places[end]) for word, start, end in words]
            first += len(piece)
        return spans


def _with_single_spaces(text: str) -> str:
    is_so_already = text.isprintable() and "  " not in text
    return text if is_so_already else _UNICODE_SPACES.sub(" ", text)


def segmenter_of(settings: Settings) -> Segmenter | None:
    if settings.tokenizer == "jieba":
        import rjieba

        if settings.segmenter_version:
            compare_versions(settings.segmenter_version, segmenter_version("jieba"), "this model")

        def cut(texts: list[str]) -> list[str]:
            return " ".join(rjieba.cut(_APART.join(texts))).split(_APART)

        return Segmenter(cut, rjieba.tokenize)
    if not settings.piece_model:
        return None
    return from_file(settings.tokenizer, base64.b64decode(settings.piece_model))


def from_file(tokenizer: str, content: bytes) -> Segmenter:
    return _hugging_face(content) if tokenizer == "huggingface" else _sentence_pieces(content)


def _hugging_face(content: bytes) -> Segmenter:
    try:
        from tokenizers import Tokenizer
    except ImportError:
        raise missing_extra("this tokenizer", "tokenizers", "huggingface") from None
    if not hasattr(Tokenizer, "encode"):
        raise missing_extra("this tokenizer", "a version of tokenizers below 1", "huggingface")
    loaded = Tokenizer.from_str(content.decode("utf-8-sig"))
    loaded.no_padding()
    loaded.no_truncation()
    if getattr(loaded.model, "dropout", None):  # which would cut at random
        loaded.model.dropout = None
    ids = loaded.get_vocab()
    pieces = [UNK] * (max(ids.values()) + 1)
    for piece, number in ids.items():
        pieces[number] = _UNICODE_SPACES.sub("▁", piece)  # a space would end a word
    originals = {pieces[number]: piece for piece, number in ids.items()}

    def cut(texts: list[str]) -> Iterable[str]:
        found = (loaded.encode(text.strip(), add_special_tokens=False).ids for text in texts)
        return (" ".join(map(pieces.__getitem__, ids)) for ids in found)

    def cut_with_places(text: str) -> list[Span]:
        found = loaded.encode(text.strip(), add_special_tokens=False)
        shift = len(text) - len(text.lstrip())
        return [
            (
                pieces[number],
                shift + start + (text[shift + start : shift + end - 1][:1] == " "),
                shift + end,
            )
            for number, (start, end) in zip(found.ids, found.offsets, strict=True)
        ]

    def join(words: list[str]) -> str:
        given = [originals.get(word, word) for word in words]
        return str(loaded.decoder.decode(given) if loaded.decoder else " ".join(given)).strip()

    return Segmenter(cut, cut_with_places, join, pieces)


def _sentence_pieces(content: bytes) -> Segmenter:
    try:
        from sentencepiece import SentencePieceProcessor
    except ImportError:
        raise missing_extra("this tokenizer", "sentencepiece", "sentencepiece") from None
    pieces = SentencePieceProcessor(model_proto=content)

    def cut(texts: list[str]) -> Iterable[str]:
        if len(texts) < _WORTH_A_BATCH:
            return (" ".join(pieces.encode(text, out_type=str)) for text in texts)
        return map(" ".join, pieces.encode(texts, out_type=str, num_threads=1))

    def cut_with_places(text: str) -> list[Span]:
        found, spans = pieces.encode(text, out_type="offset_mapping"), []
        for piece, (start, end) in zip(found["pieces"], found["offsets"], strict=True):
            if _BYTE_PIECES.fullmatch(piece):  # each byte stands for all of its character
                end = max(end, min(start + 1, len(text)))
            elif end - start > 1 and text[start] == " ":
                start += 1
            spans.append((piece, start, end))
        return spans

    by_id = pieces.id_to_piece(list(range(len(pieces))))
    return Segmenter(cut, cut_with_places, _join_pieces, by_id)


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


def _join_pieces(pieces: list[str]) -> str:
    def characters(found: re.Match[str]) -> str:
        return bytes.fromhex(re.sub("<0x|>", "", found[0])).decode(errors="replace")

    return _BYTE_PIECES.sub(characters, "".join(pieces)).replace("▁", " ").strip()
