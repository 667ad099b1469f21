title: Factor a matrix by Gram-Schmidt
tags: {outcomes: [ALG]}
points: 4
signature: gram_schmidt(A)
statement: |
  Return `(Q, R)` with $A = QR$, where $Q$ has orthonormal columns and $R$ is upper triangular with
  a positive diagonal. The columns of $A$ are independent.
sizes: {n: [2, 5], m: [n + 1, 9]}
inputs:
  A: {shape: [m, n], condition: [2, 50]}
returns:
  - {name: Q, shape: [m, n], weight: 1}
  - {name: R, shape: [n, n], weight: 1}
forbid: [numpy.linalg.qr, scipy.linalg.qr, scipy.linalg.qr_multiply, scipy.linalg.lapack.dgeqrf]
groups:
  - name: ordinary
    about: a tall matrix
    weight: 3
    practice: [{A: [[3, 1], [4, 3], [0, 2]]}]
    hidden: [{count: 3}, {count: 1, m: 12, n: 8}]
  - name: shapes
    about: a square matrix or one column
    hidden: [{m: n}, {count: 1, n: 1}]
