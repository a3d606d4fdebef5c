from itertools import product

import pytest

from spacy_bitrerank.translation.training import train_system

PEOPLE = {"老师": "teacher", "医生": "doctor", "学生": "student", "汤姆": "Tom"}
THINGS = {"书": "book", "车": "car", "猫": "cat"}
VERBS = {"喜欢": "like", "需要": "need"}


@pytest.fixture(scope="session")
def bitext():
    pairs = []
    for (p, person), (t, thing), (v, verb) in product(
        *(d.items() for d in (PEOPLE, THINGS, VERBS))
    ):
        pairs += [
            (f"我们 {v} {p} 的 {t} 。", f"We {verb} {thing} of {person} ."),
            (f"我们 {v} {t} 。", f"We {verb} {thing} ."),
            (f"我们 {v} {p} 。", f"We {verb} {person} ."),
        ]
    pairs += [(f"我们 {year} 年 来 。", f"We came in {year} .") for year in range(1990, 1996)]
    return [(source.split(), target.split()) for source, target in pairs]


@pytest.fixture(scope="session")
def system(bitext, tmp_path_factory):
    folder = tmp_path_factory.mktemp("system")
    train_system(bitext, "zh", "en").save(folder)
    return folder
