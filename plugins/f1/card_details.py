"""What the model card says of each task beyond its one score."""

import numpy as np
import pandas as pd

from harness import Array, Result, Section
from harness_plugins.f1.lap_predictions import Scored, band_columns, band_margins, life_columns
from harness_plugins.f1.lap_targets import CLIFF
from harness_plugins.metrics.probabilities import LogLoss
from harness_plugins.metrics.survival import CIndex

_MISSES_SHOWN = 10


def band_section(result: Result, jump: Scored) -> Section:
    margins, seasons = band_margins(jump), []
    for season in np.unique(jump.seasons).tolist():
        rows, margin = jump.seasons == season, margins.get(season, np.nan)
        y, band = jump.truth.y[rows, 0], band_columns(jump.predicted[rows], margin)
        seasons.append(
            {
                "season": season,
                "laps": len(y),
                "raw_coverage": float(((band["p10"] <= y) & (y <= band["p90"])).mean()),
                "raw_width": float((band["p90"] - band["p10"]).mean()),
                "margin": margin,
                "coverage": np.nan if np.isnan(margin) else ((band["band_low"] <= y) & (y <= band["band_high"])).mean(),
                "width": float((band["band_high"] - band["band_low"]).mean()),
            }
        )
    text = (
        "The raw band runs from p10 to p90. The corrected one moves both ends out by the margin that would have "
        "covered 80% of the season before (split conformal), so the first scored season has none. Widths are seconds."
    )
    table = pd.DataFrame(seasons).rename(columns=lambda name: name.replace("_", " "))
    return Section("The 80% band", text, {"Coverage and width": table}, {"band": seasons[-1]})


def cliff_section(result: Result, cliff: Scored) -> Section:
    last, task, data = cliff.last, cliff.truth.task, result.study.data
    truth, chances, laps = cliff.truth.take(last), cliff.predicted[last], cliff.laps[last]
    classes, true, said = np.array(task.classes), truth.y[:, 0].astype(int), cliff.decided[last, 0].astype(int)
    earlier = data.outcomes.loc[data.frame["Year"] < cliff.seasons.max(), CLIFF]
    shares = earlier.value_counts(normalize=True)[list(classes)].to_numpy()
    stint_mode = pd.crosstab(laps["stint_id"].to_numpy(), true).idxmax(axis=1)

    def f1(labels: Array) -> float:
        return task.metric.score(truth, labels[:, None])

    def log_loss(predicted: Array) -> float:
        return LogLoss().score(truth, task.kind.tidy(predicted))

    scores = {
        "macro_f1": f1(said),
        "commonest_class_f1": f1(np.full(len(true), shares.argmax())),
        "stint_oracle_f1": f1(laps["stint_id"].map(stint_mode).to_numpy()),
        "log_loss": log_loss(chances),
        "unbalanced_log_loss": log_loss(chances * shares),
        "class_shares_log_loss": log_loss(np.tile(shares, (len(true), 1))),
    }
    meanings = [
        "Macro F1",
        "Macro F1 of always saying the commonest class",
        "Macro F1 of an oracle told each stint's commonest class",
        "Log loss",
        "Log loss with the class weights undone",
        "Log loss of the earlier seasons' class shares",
    ]
    confusion = pd.crosstab(classes[true], classes[said]).reindex(index=classes, columns=classes, fill_value=0)
    misses = laps[["id", "Compound", "Circuit"]].assign(
        true=classes[true], said=classes[said], confidence=chances[np.arange(len(said)), said]
    )
    tables = {
        f"Scores on {cliff.seasons.max()}": pd.DataFrame({"measure": meanings, "value": scores.values()}),
        "Laps by true class (rows) and predicted class": confusion.rename_axis(
            index="true", columns=None
        ).reset_index(),
        "The most confident misses": misses[true != said].nlargest(_MISSES_SHOWN, "confidence").reset_index(drop=True),
    }
    text = "The commonest class and the oracle are for reference, and stand outside the gate."
    return Section("The cliff", text, tables, {"cliff": scores})


def life_section(result: Result, life: Scored) -> Section:
    truth, predicted = life.truth.take(life.last), life.predicted[life.last]
    laps_left, observed = truth.y[:, 0], truth.y[:, 1] == 1
    nll = truth.task.metric.score
    scores = {
        "censored_nll": nll(truth, predicted),
        "c_index": CIndex().score(truth, predicted),
        "near_oracle_nll": nll(truth, np.column_stack([np.log1p(laps_left), predicted[:, 1]])),
    }
    meanings = ["Censored NLL", "C-index", "Censored NLL of a near-oracle"]
    quantiles, apart = life_columns(predicted), []
    error = quantiles["life_p50"] - laps_left
    for name, rows in {"observed": observed, "censored": ~observed}.items():
        if rows.any():
            row = {"stint end": name, "laps": int(rows.sum()), "NLL": nll(truth.take(rows), predicted[rows])}
            row["median too short"] = (error[rows] < 0).mean()
            if name == "observed":
                row["RMSE of median"] = np.sqrt((error[rows] ** 2).mean())
                row["within p10 to p90"] = (
                    pd.Series(laps_left).between(*quantiles.iloc[:, [0, 2]].T.values)[rows].mean()
                )
            apart.append(row)
    tables = {
        f"Scores on {life.seasons.max()}": pd.DataFrame({"measure": meanings, "value": scores.values()}),
        "Observed and censored laps apart": pd.DataFrame(apart),
    }
    text = (
        "A stint ended by the flag, a red flag or a retirement gives a lower bound, so it has no error to average. "
        "The near-oracle, outside the gate, centres the model's scale on how long the stint really ran. It is not told "
        "whether that end was censored, which is why a model can come close to it."
    )
    return Section("Stint life", text, tables, {"life": scores})
