# @package _global_
ablation:
  member: null # the root; by default the first member
  rungs: {} # name: {parent: , ...what changes}
  leave_one_out: false
  forward: [] # candidate blocks
  seeds: 5 # the root is fitted with this many, to measure the spread between training seeds
  resamples: 800
  metrics: [] # further metrics to show
  inventory: {} # column: {label: pattern}
