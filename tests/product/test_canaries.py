"""Plant what must not get out, and search for it in everything that a fit gives."""

import json

import numpy as np
import pandas as pd
import pytest

import bird
from bird.model_file import read_state

WORDS = ("Zebedee", "Quillfeather", "quillfeather", "kuru", "7731904")
INCOME, WEIGHT = 98_765_432, 171.3


def visits():
    """One patient has twenty visits, a rare diagnosis and an extreme weight; another has an extreme income."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            "patient_number": rng.choice(6_000_000, 400, replace=False) + 1_000_000,
            "name": [
                f"{rng.choice(['Ann', 'Bo', 'Cy', 'Di'])} Mc{''.join(rng.choice(list('aeiklmnors'), 6))}"
                for _ in range(400)
            ],
            "diagnosis": rng.choice(["flu", "gout", "asthma"], 400),
            "weight": np.round(rng.normal(75, 10, 400), 1),
            "income": np.rint(rng.lognormal(10.5, 0.4, 400)).astype(int),
        }
    )
    people.loc[0, ["patient_number", "name", "diagnosis", "weight"]] = 7731904, "Zebedee Quillfeather", "kuru", WEIGHT
    people.loc[1, "income"] = INCOME
    table = people.loc[np.repeat(np.arange(400), [20, *rng.integers(1, 5, 399)])].sample(frac=1, random_state=0)
    return table.assign(marker=rng.normal(size=len(table))).reset_index(drop=True)


@pytest.fixture(scope="module", params=[None, "arf", "gmm"])
def release(request, tmp_path_factory):
    """The table, the rows, the text of all else that is handed over, and every number in the model file."""
    folder, table = tmp_path_factory.mktemp("release"), visits()
    model = bird.Synthesizer(request.param, n_clusters=request.param and 1, random_state=0).fit(table)
    model.save(folder / "model")
    rows, arrays = model.sample(20_000), []
    manifest = json.dumps(read_state(folder / "model"), default=arrays.append)
    numbers = [array.ravel().astype(float) for array in arrays]
    json.loads(
        manifest, parse_float=lambda x: numbers.append([float(x)]), parse_int=lambda x: numbers.append([float(x)])
    )
    page = bird.evaluate(table, rows[:1000], model=model)._repr_html_() if request.param is None else ""
    cells = rows.round(4).to_csv()  # long fractions hold any seven digits by chance
    return table, rows, "\n".join([manifest, model.summary(), cells, page]), np.concatenate(numbers)


def test_no_planted_word_gets_out(release):
    table, _, text, _ = release
    assert "gout" in text
    assert [word for word in (*WORDS, *table["name"]) if word in text] == []


def test_no_planted_extreme_gets_out(release):
    _, rows, _, numbers = release
    assert rows["income"].max() < 1e6 and rows["weight"].max() < 130
    assert not np.isclose(numbers[:, None], [INCOME, INCOME / 5, 7731904], rtol=1e-3).any()
    assert WEIGHT not in numbers


def test_no_real_row_or_continuous_value_gets_out(release):
    table, rows, _, numbers = release
    assert not np.isin(table["marker"], numbers).any()
    assert not np.isin(table["marker"], rows["marker"]).any()
    assert rows.merge(table, on=["weight", "income"]).size < 0.001 * rows.size
