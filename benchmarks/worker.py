"""One of our pipelines or the yardstick, as a process that is timed in the way of any peer.

python benchmarks/worker.py MODEL WAY

It reads a file's path on each line, parses the file, and prints the seconds of each stage as JSON.
"""

import json
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path

from stages import OTHER, Stages

BERT, BARE = "google-bert/bert-base-chinese", "bare float32 pass"
PIPE, BASE = "nlp.pipe", "nlp.pipe, no bitrerank"
TRANSLATIONS, LONG = "nlp.pipe, reading translations", "one long Doc"
CALL, BASE_CALL = "nlp(text)", "nlp(text), no bitrerank"
#: Of the yardstick's batches, with padding. More would add padding and no speed on a processor.
BATCH_PIECES = 512
Work = Callable[[list[str]], object]


def pipeline(model: str, way: str, stages: Stages) -> Work:
    import spacy_bitrerank

    nlp = spacy_bitrerank.load(model, disable=["bitrerank"] if way in (BASE, BASE_CALL) else [])
    stages.watch(nlp)

    def work(lines: list[str]) -> None:
        texts = ["\n".join(lines)] if way == LONG else lines
        docs = map(nlp, texts) if way in (CALL, BASE_CALL, LONG) else nlp.pipe(texts)
        if way == TRANSLATIONS:
            docs = ([sent._.translation for sent in doc.sents] for doc in docs)
        deque(docs, maxlen=0)

    return work


def yardstick(name: str) -> Work:
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModel.from_pretrained(name, dtype=torch.float32, add_pooling_layer=False).eval()

    @torch.inference_mode()
    def work(lines: list[str]) -> None:
        rows = sorted(tokenizer(lines, truncation=True)["input_ids"], key=len, reverse=True)
        while rows:
            size = max(1, BATCH_PIECES // len(rows[0]))
            batch, rows = rows[:size], rows[size:]
            model(**tokenizer.pad({"input_ids": batch}, return_tensors="pt"))

    return work


def main(model: str, way: str) -> None:
    stages = Stages()
    work = yardstick(model) if way == BARE else pipeline(model, way, stages)
    for path in sys.stdin:
        stages.seconds.clear()
        stages.timed(OTHER, work)(Path(path.rstrip("\n")).read_text("utf-8").splitlines())
        print(json.dumps(stages.seconds), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
