"""Networks after RealMLP (Holzmueller et al., 2024). Each member has all of its weights to itself."""

from dataclasses import dataclass

from foldwise_runtime.networks.model import NetworkModel


@dataclass(frozen=True, kw_only=True)
class RealMlp(NetworkModel):
    is_shared = False
    first_spread = 0.4


MODEL = RealMlp
