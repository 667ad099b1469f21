title: Least squares, and its loss
tags: {outcomes: [FIT]}
points: 3
signature: least_squares(y, tx)
statement: |
  Return the weights `w` that fit `tx @ w` to `y` best, and the loss there: half the mean squared
  residual. You may import `half_mean_square` from the supplied module `losses`.
sizes: {n: [2, 4], m: [n + 2, 12]}
inputs:
  tx: {shape: [m, n], condition: [2, 50], about: one row for each data point}
  y: {shape: [m]}
returns:
  - {name: w, shape: [n], weight: 2}
  - {name: loss, weight: 1}
groups:
  - name: ordinary
    about: more points than weights
    practice: [{y: [1, 2, 4], tx: [[1, 0], [1, 1], [1, 2]]}]
    hidden: [{count: 3}, {count: 1, n: 1}, {count: 1, m: 20, n: 6}]
