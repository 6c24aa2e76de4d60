"""The model that `kg.fit` chooses when it is given none. `selection.select` is the way in."""
