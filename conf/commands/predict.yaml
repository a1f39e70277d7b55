# @package _global_
predict:
  file: null
  run: null # a run's folder or short key; by default the experiment's latest
