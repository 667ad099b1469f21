title: All distances, with no loop
tags: {outcomes: [ALG]}
points: 3
signature: pairwise_distances(X, Y)
statement: |
  Return the matrix of Euclidean distances from each row of `X` to each row of `Y`. Each may have
  up to 500 rows.
sizes: {m: [2, 5], n: [m + 1, 8], d: [2, 4]}
inputs:
  X: {shape: [m, d]}
  Y: {shape: [n, d]}
returns: {shape: [m, n]}
rules: [vectorised]
forbid: [numpy.vectorize, numpy.apply_along_axis]
groups:
  - name: ordinary
    about: a few points
    weight: 2
    practice: [{X: [[0, 0], [1, 1]], Y: [[3, 4], [1, 0], [1, 2]]}]
    hidden:
      - {count: 3}
      - {count: 1, m: 1, d: 1}
      - {count: 1, d: 10}
  - name: shared
    about: points that are in both sets
    hidden: [{m: 30, n: m, d: 5, Y: {value: X.copy()}}]
  - name: large
    about: 500 points in each set
    hidden: [{count: 1, m: 500, n: 500}]
