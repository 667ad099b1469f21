title: An eigenvalue from an estimated eigenvector
tags: {outcomes: [U5-LO4], competencies: [P, T]}
points: 1
signature: rayleigh_quotient(S, v)
statement: |
  If $v$ is close to an eigenvector of the symmetric matrix $S$, then
  $$\frac{v^T S v}{v^T v}$$
  is close to its eigenvalue. Return this number. `v` is not zero, and may have any length.
sizes: {n: [2, 6]}
inputs:
  S: {shape: [n, n], structure: symmetric}
  v: {shape: [n]}
returns: {about: the estimate}
least_scale: np.abs(S).max()
groups:
  - name: ordinary
    about: symmetric matrices of several sizes
    practice: [{S: [[2, 1], [1, 2]], v: [2, 1]}]
