"""Conditions, completion, oversampling and rules on real tables. Accuracies are in each result's extra info."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from bench.tables import TARGETS, halves, plain
from lightgbm import LGBMClassifier
from scipy.stats import ks_2samp
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import average_precision_score

import bird

pytestmark = pytest.mark.filterwarnings("ignore")

N_ROWS = (300, 200_000)
REJECTED_ROWS = 2_000_000
# Each is met by about 0.1% of the real rows.
RARE = {
    "adult": {"native-country": "Greece"},
    "california": {"population": (13_000, None)},
    "default": {"AGE": (70, None)},
    "magic": {"fSize": (4.8, None)},
    "shoppers": {"Month": "Feb", "Informational": (2, None)},
}
COMPLETED_ROWS = 1000
N_SPLITS = 8
# The settings of the forest and of the imputer. The imputer stops early, after one round if the real rows have no gaps.
IMPUTERS = {
    "default imputer": ({}, {}),
    "light imputer": ({"n_estimators": 50, "max_features": 0.33, "min_samples_leaf": 3}, {"max_iter": 4}),
}


@cache
def fitted(path, seed=0):
    real, unseen = halves(bird.read_table(path), seed)
    return bird.Synthesizer(random_state=seed).fit(real), real, unseen


@pytest.mark.parametrize("is_rare", [False, True], ids=["plain", "rare"])
@pytest.mark.parametrize("n", N_ROWS)
@pytest.mark.parametrize("name", RARE)
def test_condition(benchmark, data, name, n, is_rare):
    benchmark.group = f"{n:,} rows of {name}"
    model = fitted(data(name))[0]
    model.sample(10, where=RARE[name])  # imports
    rows = benchmark.pedantic(model.sample, (n,), {"where": RARE[name] if is_rare else None}, rounds=1)
    assert len(rows) == n


@pytest.mark.benchmark(group="plain rejection")
@pytest.mark.parametrize("name", ["california", "magic"])
def test_rejection(benchmark, data, name):
    """The largest Kolmogorov-Smirnov distance of a column from the rows that rejection keeps, and what chance gives."""
    model, ((column, (least, _)),) = fitted(data(name))[0], RARE[name].items()
    batches = model.sample_batches(REJECTED_ROWS, random_state=0)
    kept = benchmark.pedantic(lambda: plain(pd.concat(rows[rows[column] >= least] for rows in batches)), rounds=1)
    for n in (3000, N_ROWS[-1]):
        rows = plain(model.sample(n, where=RARE[name], random_state=0)).select_dtypes("number")
        benchmark.extra_info[f"{n:,} rows"] = max(ks_2samp(rows[c].dropna(), kept[c].dropna())[0] for c in rows)
    benchmark.extra_info["chance, at 95% for ten columns"] = 1.73 * (1 / len(kept) + 1 / 3000) ** 0.5


def forest_imputer(real, peer):
    """Labels go in as codes, and come out as the nearest code. It has every core, and the rows that `bird` has."""
    labels = {name: pd.Index(real[name].dropna().unique()) for name in real.select_dtypes(exclude="number")}

    def codes(rows):
        coded = {name: pd.Series(index.get_indexer(rows[name])).replace(-1, np.nan) for name, index in labels.items()}
        return plain(rows).assign(**coded).astype(float)

    forest_settings, settings = IMPUTERS[peer]
    forest = RandomForestRegressor(**forest_settings, n_jobs=-1, random_state=0)
    imputer = IterativeImputer(forest, **settings, random_state=0).fit(codes(real))

    def complete(rows):
        filled = pd.DataFrame(imputer.transform(codes(rows)), columns=rows.columns)
        return filled.assign(**{name: index[filled[name].round().astype(int)] for name, index in labels.items()})

    return complete


@pytest.mark.parametrize("route", ["bird", *IMPUTERS])
@pytest.mark.parametrize("name", ["metabric", "wilt", "magic", "california"])
def test_completion(benchmark, data, name, route):
    benchmark.group = f"completing {COMPLETED_ROWS:,} rows of {name}"
    real, unseen = halves(bird.read_table(data(name)))
    truth = plain(unseen[:COMPLETED_ROWS])
    hidden = (np.random.default_rng(0).random(truth.shape) < 0.2) & truth.notna()
    if route == "bird":
        complete = partial(fitted(data(name))[0].complete, most_likely=True)
    else:
        complete = forest_imputer(real, route)
    # The maximum is usually the first call.
    filled = benchmark.pedantic(complete, (truth.mask(hidden),), rounds=5)
    numbers = [name for name in truth.select_dtypes("number") if real[name].nunique() > 2]
    errors = ((filled[numbers].astype(float) - truth[numbers]) / truth[numbers].std())[hidden[numbers]]
    labels = truth.columns.difference(numbers)
    wrong = (filled[labels].map(lambda x: x if isinstance(x, str) else round(x)) != truth[labels])[hidden[labels]]
    benchmark.extra_info["mean absolute error"] = errors.abs().mean().mean()
    benchmark.extra_info["root mean square error"] = ((errors**2).mean() ** 0.5).mean()
    benchmark.extra_info["wrong labels"] = wrong.astype(float).mean().mean()


@pytest.mark.benchmark(group="oversampling to equal classes")
@pytest.mark.parametrize("name", ["creditcard", "wilt", "bankruptcy"])
def test_oversampling(benchmark, data, name):
    smote, target = pytest.importorskip("imblearn.over_sampling").SMOTE, TARGETS[name]

    def precisions(seed):
        model, real, unseen = fitted(data(name), seed)
        counts = real[target].value_counts()
        rare = counts.index[-1]

        def split(rows):
            return plain(rows.drop(columns=target)).fillna(plain(real).median(numeric_only=True)), rows[target] == rare

        more = model.sample(counts.iloc[0] - counts.iloc[-1], where={target: rare}, random_state=seed)
        tables = {
            "none": split(real),
            "SMOTE": smote(random_state=seed).fit_resample(*split(real)),
            "bird": split(pd.concat([real, more])),
        }
        tested, truth = split(unseen)
        guesses = {k: LGBMClassifier(verbose=-1).fit(*table).predict_proba(tested)[:, 1] for k, table in tables.items()}
        return {k: average_precision_score(truth, guess) for k, guess in guesses.items()}

    results = benchmark.pedantic(lambda: pd.DataFrame(map(precisions, range(N_SPLITS))), rounds=1)
    benchmark.extra_info.update(results.mean())
    benchmark.extra_info["standard error of bird less SMOTE"] = (results["bird"] - results["SMOTE"]).sem()
