title: Find a Cholesky factor
tags: {outcomes: [ALG]}
points: 4
signature: cholesky(A)
statement: |
  For a symmetric $A$, return the lower triangular $L$ with a positive diagonal and $LL^T = A$.
  Raise `ValueError` unless $A$ is positive definite.
sizes: {n: [2, 6]}
inputs:
  A: {shape: [n, n], eigenvalues: "rng.uniform(0.5, 9, n)"}
returns: {shape: [n, n]}
forbid:
  [numpy.linalg.cholesky, scipy.linalg.cholesky, scipy.linalg.cho_factor, scipy.linalg.lapack.dpotrf]
groups:
  - name: ordinary
    about: a positive definite matrix
    weight: 3
    practice: [{A: [[4, 2], [2, 10]]}]
    hidden:
      - {count: 3}
      - {count: 1, n: 1}
      - {count: 1, n: 10}
      - {count: 1, A: {scale: [0.001, 0.002]}}
  - name: indefinite
    about: a matrix that is not positive definite
    raises: ValueError
    practice: [{A: [[1, 2], [2, 1]]}, {A: [[1, 0], [0, 0]]}]
    hidden:
      - {count: 3, n: [3, 6], A: {eigenvalues: "[-0.2, *rng.uniform(3, 9, n - 1)]"}}
      - {count: 1, n: 6, A: {eigenvalues: "[-0.1, -0.2, 5, 6, 7, 8]"}}
      - {count: 1, A: {eigenvalues: "-rng.uniform(1, 9, n)"}}
      - {count: 1, A: {value: "np.diag([*rng.randint(1, 9, n - 1), 0])"}}
