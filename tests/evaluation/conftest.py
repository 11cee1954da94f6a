import numpy as np
import pandas as pd
import pytest


def draw_patients(n_rows, seed):
    """Rows of one population, with ties between its columns, gaps, a small class and censored times."""
    rng = np.random.default_rng(seed)
    age = rng.integers(20, 90, n_rows)
    ward = rng.choice(["east", "north", "west"], n_rows, p=[0.5, 0.3, 0.2])
    pressure = 90 + 0.6 * age + 15 * (ward == "north") + rng.normal(0, 4, n_rows)
    frailty = (age - 55) / 20 + (ward == "west")
    lifetime, followed = rng.exponential(np.exp(-frailty)), rng.exponential(3, n_rows)
    return pd.DataFrame(
        {
            "age": age,
            "ward": ward,
            "pressure": pressure,
            "dose": np.where(rng.random(n_rows) < 0.1, np.nan, np.exp(pressure / 40 + rng.normal(0, 0.1, n_rows))),
            "outcome": np.array(["home", "care", "died"])[
                np.digitize(frailty + rng.normal(0, 0.5, n_rows), [0.6, 1.8])
            ],
            "months": np.ceil(12 * np.minimum(lifetime, followed)),
            "event": (lifetime < followed).astype(int),
        }
    )


@pytest.fixture(scope="session")
def patients():
    return draw_patients


@pytest.fixture(scope="session")
def real():
    return draw_patients(600, 0)


@pytest.fixture(scope="session")
def holdout():
    return draw_patients(600, 1)


@pytest.fixture(scope="session")
def fresh():
    """What a perfect generator would make."""
    return draw_patients(600, 2)


@pytest.fixture(scope="session")
def shuffled(real):
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.permutation(column) for name, column in real.items()})


@pytest.fixture(scope="session")
def one_class_short():
    return draw_patients(900, 3).query("outcome != 'care'").head(600)
