"""Networks after TabM's mini form (Gorishniy et al., 2025). Layers that must serve every member overfit less."""

from dataclasses import dataclass

from foldwise_runtime.networks.model import NetworkModel


@dataclass(frozen=True, kw_only=True)
class TabM(NetworkModel):
    is_shared = True
    first_spread = 0.7


MODEL = TabM
