"""The built-in Hydra configuration."""
