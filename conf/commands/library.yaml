# @package _global_
# Each `members` holds names, ids and patterns, by default all; `top` then keeps the best so many.
runs:
  members: null
  top: null
compare:
  members: null # [old,new]
  by: null # a column to break the score down by
  resamples: 800
blend:
  members: null
  top: null
predictions:
  dir: null # other people's OOF and test predictions
  trust: null # names that are kept even if they look leaked
format: null # of command=export: oof, submission or onnx
export:
  members: null
  top: null
  files: csv # or npy
  run: null # for format=submission: a summary.json, its folder or the run's key
leaderboard:
  run: null # with command=runs; otherwise the scores are those of the run being made
  public: null
  private: null
prune:
  confirm: false
  models: false
  members: null # by default none
  older_than_days: 0
