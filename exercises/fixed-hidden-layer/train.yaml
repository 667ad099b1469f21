title: Train the last layer
tags: {outcomes: [U5-LO6, U5-LO7], competencies: [M, T]}
points: 2
signature: train(t, y)
statement: |
  Return the coefficients $c$ for which the values $N_c(t_i)$ fit the $y_i$ best in the
  least-squares sense. You may call your earlier functions.

  The entries of `t` are integers or floats between $-3$ and $3$, and their design matrix has a
  condition number of at most 1,000.
sizes: {m: [6, 12]}
inputs:
  t: {shape: [m], range: [-3, 3], about: the data inputs}
  y: {shape: [m], about: the data outputs}
  A: {shape: [m, 4], value: design_matrix(t)}
require: np.linalg.cond(A) <= 1000
returns: {shape: [4], about: the coefficients c}
follow_through:
  helper: design_matrix(t)
  answer: np.linalg.lstsq(design_matrix, y, rcond=None)[0]
hints:
  - value: A.T @ (y - A @ answer)
    says: >
      Your residual r is not orthogonal to the columns of the design matrix A: the largest entry
      of Aᵀr has size {size}, and at the best fit it is 0.
groups:
  - name: ordinary
    about: more than four data points
    weight: 3
    practice:
      - {t: [0.5, -2, 1, 3, -1], y: [1, 0, 2, -1, 3]}
      - {t: [-2, -1, 0, 1, 2], y: [4, 1, 0, 1, 4]}
    hidden: [{count: 2}, {count: 1, m: 20}]
  - name: extremes
    about: integer data, repeated inputs, exactly four points, or large values
    practice: [{t: [2, -1, 0, 1], y: [1, 3, 0, -2]}]
    hidden:
      - {count: 1, t: {dtype: int}, y: {dtype: int, range: [-9, 9]}}
      - {count: 1, m: 4}
      - {count: 1, m: 12, t: {structure: repeats}}
      - {count: 1, y: {scale: [10, 30]}}
