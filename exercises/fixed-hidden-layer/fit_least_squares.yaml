title: Solve a least-squares problem
tags: {outcomes: [U5-LO6, U5-LO7], competencies: [P, T]}
points: 4
signature: fit_least_squares(A, y)
statement: |
  Return the vector $c$ that makes $\|Ac - y\|$ as small as it can be. Any exact method will do.

  `A` is a float matrix with $m \ge n \ge 1$. Its columns are independent, with a condition number
  of at most about 1,000.
sizes: {n: [2, 5], m: [n + 1, 12]}
inputs:
  A: {shape: [m, n], condition: [2, 30]}
  y: {shape: [m], about: the values to fit}
returns: {shape: [n], about: the coefficients c}
hints:
  - value: A.T @ (y - A @ answer)
    says: >
      Your residual r = y − Ac is not orthogonal to the columns of A: the largest entry of Aᵀr has
      size {size}, and at the best fit it is 0.
groups:
  - name: tall
    about: more rows than columns
    weight: 2
    practice: [{A: [[1, 0], [1, 1], [1, 3]], y: [2, 1, -4]}]
    hidden:
      - {count: 2}
      - {count: 1, m: 20, n: 6}
      - {count: 1, A: {condition: [1, 1]}}
  - name: shapes
    about: a square matrix or a single column
    practice: [{A: [[0, 2], [1, 3]], y: [3, 4]}, {A: [[1], [2]], y: [3, 2]}]
    hidden: [{count: 1, m: n}, {count: 1, n: 1}, {count: 1, n: 1, m: 1}]
  - name: conditioning
    about: nearly dependent columns (a condition number up to 1,000)
    practice: [{A: [[1, 1], [1, 1.01], [1, 0.99]], y: [1, 3, 0]}]
    hidden:
      - {count: 1, A: {condition: [990, 1000]}}
      - {count: 1, A: {condition: [100, 1000], scale: [0.05, 0.2]}}
      - {count: 1, A: {condition: [100, 1000], scale: [0.002, 0.005]}}
