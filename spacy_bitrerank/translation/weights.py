"""The feature weights that a new system gets, chosen for BLEU on Chinese-English news."""

DEFAULT_WEIGHTS = {
    # The decoder's own.
    "lm": 1.0,
    "words": 1.6,
    "unknown_words": 0.0,
    "glue": 0.0,
    "pass_through": -3.0,
    # Of rules from the bitext.
    "target_given_source": 0.5,
    "source_given_target": 0.3,
    "lexical_target": 0.2,
    "lexical_source": 0.2,
    "rarity": -0.5,
    "phrase": 0.0,
    "gapped": 0.0,
    "reordering": 0.0,
    "dropping": -0.5,
    "confirmed": 0.5,
    "unconfirmed": -0.5,
    # Of rules from the dictionary.
    "gloss": -2.0,
    "gloss_rank": -0.5,
    "gloss_length": -0.7,
    "gloss_of_known": -1.0,
    "gloss_joins": 0.5,
    "inflected": -0.5,
    "name": 0.0,
}
