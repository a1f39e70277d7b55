"""One fold fit, as a pure function of its inputs."""
