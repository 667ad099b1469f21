title: Summarise a data matrix
tags: {outcomes: [FIT]}
points: 3
signature: summary(X)
statement: Return a dict with each column's mean and population standard deviation, and the rank.
starter: |
  result = {"mean": ..., "std": ..., "rank": ...}
sizes: {n: [2, 4], m: [n + 1, 9]}
inputs:
  X: {shape: [m, n]}
returns:
  keys:
    mean: {shape: [n], weight: 1}
    std: {shape: [n], weight: 1}
    rank: {weight: 1}
groups:
  - name: ordinary
    about: independent or dependent columns
    practice: [{X: [[1, 2], [3, 5], [5, 11]]}]
    hidden:
      - {count: 2}
      - {X: {rank: n - 1}}
      - {count: 1, m: 2, n: 4}
