"""Synthesize the Wisconsin breast cancer table that comes with scikit-learn, and score the result."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import bird

table = load_breast_cancer(as_frame=True).frame.filter(regex="^mean|target")
real, unseen = train_test_split(table, test_size=0.5, random_state=0)

model = bird.Synthesizer(random_state=0, verbose=True).fit(real)
rows = model.sample(len(real))

print(model.summary(), rows.head(8), sep="\n\n", end="\n\n")
print(bird.evaluate(real, rows, holdout=unseen, target="target"))
