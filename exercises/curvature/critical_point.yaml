title: Find the critical point
tags: {outcomes: [U5-LO1], competencies: [P, C]}
points: 2
signature: critical_point(H, b)
statement: |
  Return the point at which $f(x) = \frac{1}{2} x^T H x + b^T x$ has zero gradient.

  `H` is symmetric and invertible, with a condition number of at most 1,000. Its eigenvalues may
  have either sign.
sizes: {n: [2, 5]}
inputs:
  H: {shape: [n, n], eigenvalues: "rng.uniform(0.5, 5, n)"}
  b: {shape: [n]}
returns: {shape: [n], about: the critical point}
hints:
  - value: H @ answer + b
    says: The gradient of f is not zero at your point. Its largest entry there has size {size}.
groups:
  - name: bowl
    about: positive eigenvalues
    practice: [{H: [[2, 1], [1, 3]], b: [1, -2]}]
  - name: others
    about: negative eigenvalues, a condition number up to 1,000, or one or many variables
    practice: [{H: [[0, 2], [2, 1]], b: [4, 1]}, {H: [[-2]], b: [3]}]
    hidden:
      - {count: 1, H: {eigenvalues: "rng.uniform(0.5, 5, n) * (-1) ** np.arange(n)"}}
      - {count: 1, H: {eigenvalues: "-np.geomspace(0.01, 9.9, n)"}}
      - {count: 1, n: 1}
      - {count: 1, n: 8}
