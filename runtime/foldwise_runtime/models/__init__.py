"""Model operators. Each family fits one target; `base.Model` does the rest."""
