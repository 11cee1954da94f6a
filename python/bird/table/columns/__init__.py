"""One converter a module. Each `fit` takes a column's cells, or raises `Declined` to say why not."""
