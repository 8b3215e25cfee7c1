"""Time detection: python benchmarks/speed.py POSTS.parquet WORK [SIZE ...]

For each SIZE, one block of that many posts is made from the real POSTS and run through `hmg detect`.
Each copy of POSTS respells its words, except the commonest, so that the copies are different events.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pandas as pd

COMMON_WORDS = 300
WORD = re.compile(r"[^\W\d_]{3,}")


def grown(posts: pd.DataFrame, size: int) -> pd.DataFrame:
    texts = posts.text.str.replace(r"https?://\S+", "", regex=True).tolist()
    common = {word for word, _ in Counter(WORD.findall(" ".join(texts).lower())).most_common(COMMON_WORDS)}
    templates = [WORD.sub(lambda m: m[0] if m[0].lower() in common else m[0] + "\0", text) for text in texts]
    clock = pd.Timestamp("2024-05-06", tz="UTC") + (posts.created_at - posts.created_at.dt.floor("D"))
    copies = []
    for copy in range(-(-size // len(posts))):
        mark = "".join(chr(ord("a") + int(digit)) for digit in str(copy)) if copy else ""
        texts = [template.replace("\0", mark) for template in templates]
        copies.append(pd.DataFrame({"text": texts, "created_at": clock, "author": posts.author + mark}))
    return pd.concat(copies, ignore_index=True)[:size].reset_index(names="id")


def main(source: Path, work: Path, sizes: list[int]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    for size in sizes:
        file = work / f"{source.stem}-{size}.parquet"
        if not file.exists():
            grown(pd.read_parquet(source), size).to_parquet(file)
        with tempfile.TemporaryDirectory(dir=work) as run:
            start = time.perf_counter()
            command = [sys.executable, "-m", "hmg.cli", "detect", file, "-o", run]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            seconds = time.perf_counter() - start
        if status:
            sys.exit(f"Detection failed on {file}.")
        gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        print(
            f"{size:>9,} posts  {seconds:6.1f} s  {size / seconds:6,.0f} posts/s  {gigabytes:4.1f} GB",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(
        Path(sys.argv[1]),
        Path(sys.argv[2]),
        [int(size) for size in sys.argv[3:]] or [1000, 100_000, 1_000_000],
    )
