"""Feature operators. `apply` returns the new columns in the order that the catalogue names them."""
