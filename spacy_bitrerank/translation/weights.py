"""The feature weights that a new system has until it is tuned.

They were chosen for BLEU on held-out Chinese-English news and travel text, except that leaving a
source word unlinked costs more than BLEU would have it, since the reranker needs the links.
"""

DEFAULT_WEIGHTS = {
    # The decoder's own.
    "lm": 1.0,
    "words": 1.3,
    "unknown_words": 0.08,
    "glue": -0.5,
    "pass_through": -3.0,
    # Of rules from the bitext.
    "target_given_source": 0.73,
    "source_given_target": 0.34,
    "lexical_target": 0.08,
    "lexical_source": 0.15,
    "unlinked_target": 0.17,
    "unlinked_source": 0.4,
    "rarity": -0.89,
    "phrase": -0.94,
    "gapped": -2.8,
    "reordering": 0.26,
    "confirmed": 0.24,
    "unconfirmed": 0.2,
    "unconfirmed_rare": -1.16,
    # Of labelled ones.
    "labelled_target_given_source": 0.1,
    "labelled_source_given_target": 0.1,
    "labels_given_sides": 0.1,
    "abstract": 2.0,
    # Of rules from the dictionary.
    "gloss": -3.8,
    "gloss_rank": -1.72,
    "gloss_length": -1.54,
    "gloss_of_known": -1.62,
    "gloss_joins": 0.64,
    "inflected": -1.06,
    "name": -0.02,
}
