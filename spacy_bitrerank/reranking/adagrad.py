"""Diagonal AdaGrad (Duchi, Hazan and Singer 2011) as a thinc optimizer."""

from typing import Any

from thinc.api import Optimizer, get_array_module, registry


class AdaGrad(Optimizer):
    """Minimises the loss plus `L2` / 2 times the squared norm of the weights."""

    def __init__(self, learn_rate: float, L2: float, eps: float) -> None:
        super().__init__(learn_rate, L2=L2, eps=eps, use_averages=False, L2_is_weight_decay=False)

    def __call__(
        self, key: tuple[int, str], weights: Any, gradient: Any, *, lr_scale: float = 1.0
    ) -> tuple[Any, Any]:
        xp = get_array_module(weights)
        self.nr_update[key] += 1
        if key not in self.mom2:
            self.mom2[key] = xp.full_like(weights, self.eps)
        gradient += self.L2 * weights
        self.mom2[key] += gradient * gradient
        gradient /= xp.sqrt(self.mom2[key])
        weights -= lr_scale * self.learn_rate * gradient
        gradient.fill(0)
        return weights, gradient


@registry.optimizers("spacy_bitrerank.AdaGrad.v1")
def adagrad(learn_rate: float = 0.05, L2: float = 1e-4, eps: float = 1e-6) -> Optimizer:
    return AdaGrad(learn_rate, L2, eps)
