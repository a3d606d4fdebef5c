"""The feature weights that a new system gets, chosen for BLEU on Chinese-English news."""

DEFAULT_WEIGHTS = {
    # The decoder's own.
    "lm": 1.0,
    "words": 1.13,
    "unknown_words": -0.11,
    "glue": -0.18,
    "pass_through": -3.0,
    # Of rules from the bitext.
    "target_given_source": 0.94,
    "source_given_target": 0.37,
    "lexical_target": 0.19,
    "lexical_source": 0.12,
    "unlinked_target": -0.09,
    "unlinked_source": 0.1,
    "rarity": -0.63,
    "phrase": -0.39,
    "gapped": -1.77,
    "reordering": 0.43,
    "dropping": -1.39,
    "confirmed": -0.11,
    "unconfirmed": 0.32,
    "unconfirmed_rare": -1.01,
    # Of rules from the dictionary.
    "gloss": -2.93,
    "gloss_rank": -1.29,
    "gloss_length": -0.81,
    "gloss_of_known": -1.43,
    "gloss_joins": 0.45,
    "inflected": -1.0,
    "name": 0.0,
}
