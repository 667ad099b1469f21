title: Find the dominant eigenvalue
tags: {outcomes: [ALG]}
points: 4
signature: power_iteration(A, tol=1e-8, max_steps=1000)
statement: |
  For a symmetric $A$, return the eigenvalue $\lambda$ of largest magnitude and a unit vector $v$
  with $\|Av - \lambda v\| \le$ `tol`. Raise `RuntimeError` if `max_steps` steps are not enough.
sizes: {n: [3, 7]}
inputs:
  A: {shape: [n, n], eigenvalues: "[rng.uniform(5, 8), *rng.uniform(-3, 3, n - 1)]"}
returns:
  - {name: value, about: the eigenvalue}
  - {name: vector, shape: [n]}
groups:
  - name: ordinary
    about: a positive dominant eigenvalue
    weight: 2
    practice: [{A: [[4, 1, 0], [1, 2, 1], [0, 1, -1]]}]
    hidden: [{count: 3}, {count: 1, n: 10}, {tol: 1e-11}, {count: 1, tol: 1e-3, max_steps: 60}]
  - name: harder
    about: a dominant eigenvalue that is negative, or barely the largest
    hidden:
      - {A: {eigenvalues: "[-rng.uniform(5, 8), *rng.uniform(-3, 3, n - 1)]"}}
      - {count: 1, A: {eigenvalues: "[5, 4.6, *rng.uniform(-3, 3, n - 2)]"}}
  - name: unfinished
    about: too few steps
    raises: RuntimeError
    hidden:
      - {max_steps: 2, tol: 1e-10}
      - {count: 1, max_steps: 200, A: {eigenvalues: "[5, -4.99, *rng.uniform(-3, 3, n - 2)]"}}
