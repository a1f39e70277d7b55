"""The built-in plugins. They load through entry points and use only what `harness` exports."""
