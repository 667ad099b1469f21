title: Ridge regression as a class
tags: {outcomes: [FIT]}
points: 4
signature: RidgeRegression(lam=1.0)
statement: |
  `fit` finds the $w$ that minimises $\|Xw - y\|^2 + \lambda \|w\|^2$, keeps it as `coef_`, and
  returns `self`. `predict` applies it to new rows. Fitting again starts afresh, and one
  model does not affect another.
sizes: {n: [2, 4], m: [n + 1, 9], k: [1, 4]}
inputs:
  lam: {range: [0.2, 5]}
  X: {shape: [m, n]}
  y: {shape: [m]}
  Z: {shape: [k, n], about: new rows}
steps:
  - {do: "fit(X, y)"}
  - {do: "type(self)(9.0).fit(X, -y).coef_", name: another_model, shape: [n]}
  - {do: coef_, shape: [n]}
  - {do: predict(Z), shape: [k]}
  - {do: "fit(X, -2 * y).predict(Z)", name: refit, shape: [k]}
groups:
  - name: ordinary
    about: more rows than columns
    weight: 3
    practice: [{lam: 0.5, X: [[1, 0], [1, 1], [1, 2]], y: [1, 2, 4], Z: [[1, 3]]}]
    hidden: [{count: 3}, {count: 1, m: 20, n: 6}]
  - name: other
    about: the default lam, no penalty, or more columns than rows
    hidden: [{lam: default}, {count: 1, lam: 0, m: n, X: {condition: [2, 9]}}, {count: 1, m: 2, n: 4}]
