# @package _global_
# Any tabular competition. The portfolio sees the data, then chooses what is null or missing here.
name: auto

portfolio:
  plugin: auto
  effort: ${effort:quick,standard,max}

folds:
  scheme: null
  count: null
  repeats: null

supplements:
  experiment_file: {plugin: experiment_file}

blenders:
  stack: {plugin: stack, l2: 30}

overlays:
  snap: {plugin: snap}
