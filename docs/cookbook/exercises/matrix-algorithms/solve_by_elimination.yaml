title: Solve a system by elimination
tags: {outcomes: [ALG]}
points: 4
signature: solve_by_elimination(A, b)
statement: Return $x$ with $Ax = b$. The matrix is invertible, but may need pivoting.
sizes: {n: [2, 7]}
inputs:
  A: {shape: [n, n], condition: [2, 50]}
  b: {shape: [n]}
require: np.linalg.cond(A) < 1000
returns: {shape: [n]}
may_change: [A, b]
forbid: [numpy.linalg, scipy.linalg, scipy.sparse.linalg, scipy.optimize]
allow: [numpy.linalg.norm, scipy.linalg.norm]
groups:
  - name: ordinary
    about: no small pivot
    practice: [{A: [[2, 1], [1, 3]], b: [3, 5]}]
    hidden:
      - {count: 3}
      - {count: 1, n: 1}
      - {count: 1, n: 10}
  - name: pivoting
    about: a pivot that is zero or tiny
    practice: [{A: [[0, 1], [2, 1]], b: [1, 4]}, {A: [[1e-20, 1], [1, 1]], b: [1, 2]}]
    hidden:
      - {A: {value: "with_pivot(rng, n, 0, 0)"}}
      - {A: {value: "with_pivot(rng, n, 0, 1e-18)"}}
      - {n: [3, 6], A: {value: "with_pivot(rng, n, 1, 0)"}}
      - {count: 1, A: {value: "-abs(with_pivot(rng, n, 0, 0))"}}
      - {count: 1, n: 6, A: {value: "np.roll(np.diag(rng.uniform(1, 9, n)), 2, axis=0)"}}
