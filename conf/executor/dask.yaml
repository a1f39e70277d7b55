name: dask
address: null # the scheduler's, such as tcp://127.0.0.1:8786
threads: null # for each fit: its worker's --nthreads
workers: null # fits at once: one a worker
