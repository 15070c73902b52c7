"""`sqllm overlap` by way of a suffix array: python tokengrams_overlap.py TRAIN TEST N"""

import sys
from collections import defaultdict
from itertools import count
from pathlib import Path
from types import SimpleNamespace

# The package would also load Hugging Face's libraries, which are not needed or timed here.
sys.modules["tokengrams.utils.tokenize_hf_dataset"] = SimpleNamespace(tokenize_hf_dataset=None)
from tokengrams import InMemoryIndex  # noqa: E402

train, test, n = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
ids: defaultdict[bytes, int] = defaultdict(count(1).__next__)
tokens: list[int] = []
for line in train.read_bytes().splitlines():
    tokens += map(ids.__getitem__, line.split())
    tokens.append(0)  # so that no n-gram spans two sentences
index = InMemoryIndex(tokens, vocab=2**31)
for line in test.read_bytes().splitlines():
    asked = list(map(ids.__getitem__, line.split()))
    starts = range(len(asked) - n + 1)
    found = [start for start in starts if index.contains(asked[start : start + n])]
    print(len(starts), len(found), len({start + place for start in found for place in range(n)}))
