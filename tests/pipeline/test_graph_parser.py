import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.parsing.trees import find_fault
from spacy_bitrerank.pipeline.corpus import Corpus
from spacy_bitrerank.pipeline.sentences import sentence_words

WORDS = ["a", "hearing", "is", "held", "on", "it", "today"]
CROSSING = [1, 3, 3, 3, 5, 1, 3]
DEPS = ["det", "nsubj", "aux", "ROOT", "case", "nmod", "obl"]


def fit(make_examples, steps=40, **model):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("xx")
    nlp.add_pipe("graph_parser", config={"model": {"dropout": 0.0, **model}})
    examples = list(make_examples(nlp))
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(steps):
        nlp.update(examples, sgd=optimizer)
    return nlp, examples


def crossing(nlp):
    return [Example(Doc(nlp.vocab, WORDS), Doc(nlp.vocab, WORDS, heads=CROSSING, deps=DEPS))]


@pytest.mark.parametrize("model", [{}, {"sibling_width": 8}, {"projective": False}])
def test_it_fits_saves_and_reloads_over_spacys_encoder(model, toy, tmp_path):
    nlp, examples = fit(Corpus(toy), **model)
    assert nlp.evaluate(examples)["dep_las"] == 1
    nlp.to_disk(tmp_path)
    reloaded = spacy.load(tmp_path)
    doc = Doc(nlp.vocab, ["猫", "想", "看", "新", "朋友"])
    best = [
        p.get_pipe("graph_parser").k_best([doc], [sentence_words(doc)], 9) for p in (nlp, reloaded)
    ]
    assert best[0] == best[1]
    assert len({tuple(tree.heads) for tree in best[0][0]}) == 9


@pytest.mark.parametrize("projective", [True, False])
def test_only_the_nonprojective_decoder_crosses_arcs(projective):
    nlp, _ = fit(crossing, projective=projective)
    heads = [token.head.i for token in nlp(Doc(nlp.vocab, WORDS))]
    assert (heads == CROSSING) is not projective


def test_it_learns_from_the_part_that_is_annotated():
    def partial(nlp):
        known = {
            "heads": [1, None, 3, 3, None, None, 3],
            "deps": ["det", None, "aux", "ROOT", None, None, "obl"],
        }
        return [Example.from_dict(Doc(nlp.vocab, WORDS), known)]

    nlp, _ = fit(partial, sibling_width=4)
    doc = nlp(Doc(nlp.vocab, WORDS))
    assert [(doc[i].head.i, doc[i].dep_) for i in (0, 2, 6)] == [(1, "det"), (3, "aux"), (3, "obl")]


def test_a_very_long_sentence_is_one_tree():
    nlp, _ = fit(crossing, steps=1)
    assert find_fault([token.head.i for token in nlp(Doc(nlp.vocab, [*WORDS, ","] * 200))]) is None


def test_siblings_need_projective_trees():
    with pytest.raises(BitrerankError, match="Sibling scores need projective"):
        fit(crossing, projective=False, sibling_width=4)
