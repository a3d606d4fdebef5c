"""A learning rate that follows `training.max_steps`, in a pipeline that also trains by hand.

Only `spacy train` fills in an optimizer's variables, or moves its schedule on. `spacy debug data`,
`nlp.initialize` and `nlp.update` make the optimizer from the config as it is written.
"""

from typing import Any

from thinc.api import Config, warmup_linear
from thinc.config import registry

#: spaCy's default.
STEADY_RATE = 0.001


@registry.schedules("spacy_bitrerank.warmup_linear.v1")
def schedule(initial_rate: float, warmup_steps: int, total_steps: int | str) -> Any:
    if isinstance(total_steps, str):
        return STEADY_RATE
    return warmup_linear(initial_rate, warmup_steps, total_steps)


def upgrade_schedule(config: Config) -> None:
    """Put this schedule in the place of thinc's, which refuses a variable, in a loaded config."""
    rate = config["training"].get("optimizer", {}).get("learn_rate")
    is_linear = isinstance(rate, dict) and rate.get("@schedules") == "warmup_linear.v1"
    if is_linear and isinstance(rate.get("total_steps"), str):
        rate["@schedules"] = "spacy_bitrerank.warmup_linear.v1"
