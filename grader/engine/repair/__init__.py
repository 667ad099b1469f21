"""Locate the fault in a wrong answer, by searching for a small edit that makes it correct.

`edits` and the `*_mutations` modules generate edits, and `search` tries them in the sandbox, with
`pairs` for two faults. `plausibility` orders those that pass, using `probes`. `confirmation`
decides whether a repair counts, and so whether it earns partial credit. `hint` selects the location
that the feedback points at, and `shrinking` the input that it shows. Neither affects a score.
"""
