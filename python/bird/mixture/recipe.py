"""The choices that make up one way to fit a mixture. The paper's method and its baselines differ only in these."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, get_args, get_origin, get_type_hints

from bird.generators import Generator
from bird.generators.arf import AdversarialForest


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of `preset="default"`. Change one with `dataclasses.replace`, and pass it as `preset`."""

    generators: tuple[str | Generator, ...] = ("chain", "gmm", "arf")

    embedding: Literal["pca", "umap", "tsne"] = "pca"
    max_clusters: int = 5
    """K is chosen from 2 to this by silhouette. With 1 there are no clusters."""

    whole_table: bool = True
    """Whether the whole table competes with the clusters as a region."""

    bandit: Literal["r-sr", "r-sr-quarter", "r-ucbe", "equal", "random", "shared"] = "r-sr-quarter"
    """The last two hold no race: a random generator for each cluster, or one random kind for all."""

    n_pulls: int = 8
    race_share: float = 0.25
    race_rows: float = 1.0
    """The shares of the budget and of each cluster's rows that step 1 gets."""

    validate: bool = True
    """Whether rewards, stopping and weights rest on validation rows, and not on the training rows as in the paper."""

    similarity: Literal["calibrated", "inverse", "kernel", "fixed"] = "calibrated"
    """What memberships rest on. "inverse" is one over the energy score, and "fixed" keeps the first clusters."""

    members: Literal["drawn", "weighted"] = "drawn"
    """Whether a generator trains on rows drawn by membership, or on all rows with their memberships as weights."""

    softness: float = 0.0
    """What is added to each membership, for a cluster of average weight, when rows are dealt out for training."""

    n_rounds: int = 4
    round_rows: int = 20_000
    membership_samples: int = 500

    weights: Literal["qp", "em", "mix-ucb"] = "qp"
    critic: bool = True
    islands: bool = True
    """Whether cells that stray between well-separated clusters are brought back."""

    balanced_draws: bool = True
    """Whether a small draw from the model of a small table is thinned from a larger one, to lessen its noise."""

    seconds: float | None = None
    """The budget when no `max_time` is given. None lets it grow with the table."""

    def __post_init__(self) -> None:
        for name, kind in get_type_hints(Recipe).items():
            if get_origin(kind) is Literal and (value := getattr(self, name)) not in get_args(kind):
                raise ValueError(f"{name} is {value!r}; choose from {', '.join(get_args(kind))}")


PAPER = Recipe(
    # The paper's forest has the settings of arfpy.
    generators=(AdversarialForest(n_trees=30, min_leaf=5), "ctgan", "tvae", "rtvae", "nflow", "ddpm"),
    embedding="umap",
    max_clusters=10,
    whole_table=False,
    bandit="r-sr",
    n_pulls=50,
    race_share=0.2,
    race_rows=0.2,
    validate=False,
    # The paper's raw energy scores show each generator rows of other clusters, which buys recall with precision.
    softness=0.01,
    n_rounds=4,
    round_rows=2000,
    membership_samples=1000,
    critic=False,
    islands=False,
    balanced_draws=False,
    # With UMAP and all else that is not counted, a fit then ends within the paper's 10 seconds on a slow server too.
    seconds=2.5,
)

PRESETS = {
    "default": Recipe(),
    "paper": PAPER,
    "naive-mixture": replace(PAPER, bandit="shared", similarity="fixed", weights="em"),
    "banijamali": replace(PAPER, bandit="shared", similarity="kernel", members="weighted", softness=0, weights="em"),
    "random-mixture": replace(PAPER, bandit="random"),
    "mix-ucb": replace(PAPER, max_clusters=1, bandit="equal", race_share=0.5, weights="mix-ucb"),
}
