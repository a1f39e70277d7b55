name: local
threads: null # all cores
workers: null # fits at once: one a thread, or one on a GPU
