"""The store: results kept by the hash of what made them."""
