# @package _global_
check:
  file: null
  sample: null # by default the competition's, from data.dir
