"""AutoGluon on a competition's folder, for the hold-out benchmarks. It runs in AutoGluon's own environment:

    python -m venv PEER && PEER/bin/pip install 'autogluon.tabular[lightgbm,xgboost,catboost,fastai]==1.6.3'
    PEER/bin/python benchmarks/autogluon_peer.py DIR TARGET METRIC SECONDS SUBMISSION

It uses `best_quality` with one level, since stacking does not pay in so short a time, and five bagged folds fitted in
turn. The rows of `original/` are appended to train.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

METRICS = {
    "accuracy": "accuracy",
    "auc": "roc_auc",
    "log_loss": "log_loss",
    "qwk": "quadratic_kappa",
    "rmsle": "root_mean_squared_error",
}


def main(folder, target, metric, seconds, path):
    train, test, sample = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test", "sample_submission"))
    train = train.drop(columns=sample.columns[0])
    train = pd.concat([train, *map(pd.read_csv, folder.glob("original/*.csv"))], ignore_index=True)[train.columns]
    if metric == "rmsle":
        train[target] = np.log1p(train[target])
    with tempfile.TemporaryDirectory() as models:
        predictor = TabularPredictor(target, eval_metric=METRICS[metric], path=models).fit(
            train,
            presets="best_quality",
            time_limit=seconds,
            num_stack_levels=0,
            dynamic_stacking=False,
            num_bag_folds=5,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        if metric in ("auc", "log_loss"):
            chances = predictor.predict_proba(test).sort_index(axis=1).to_numpy(np.float64)
            predicted = (chances / chances.sum(axis=1, keepdims=True))[:, 1 - sample.shape[1] :]
        else:
            predicted = predictor.predict(test).to_numpy()[:, None]
    predicted = pd.DataFrame(np.expm1(predicted) if metric == "rmsle" else predicted, columns=sample.columns[1:])
    sample.iloc[:, :1].join(predicted).to_csv(path, index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], float(sys.argv[4]), sys.argv[5])
