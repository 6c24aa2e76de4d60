"""History in, next points out. Nothing here keeps state.

Read `suggest`, then `turn` (what goes into one point), then `strategy` (how it is chosen). Below:

where a point may lie   region, over space, parameters and candidates
the rules on it         constraints and limits, over parsing, expressions and linear
what has been learned   history and models, over surrogate, custom, failures and repeats
what a point is worth   scoring, over acquisitions and pareto
finding the best one    design to start with, then climb, or ascent under constraints
"""
