# @package _global_
report:
  enabled: true
  rows: 20000 # the most rows behind an interval, a correlation, or each side of adversarial validation
  resamples: 200
  adversary: {plugin: lightgbm, rounds: 50, learning_rate: 0.2, num_leaves: 15, max_bin: 63} # null: columns only
  explained_members: 6 # of those whose models were kept
  explained_rows: 1000
