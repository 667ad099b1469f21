title: The gradient of the squared error
tags: {outcomes: [U5-LO6], competencies: [P, C]}
points: 2
signature: loss_gradient(A, c, y)
statement: |
  Return the gradient in $c$ of the loss $\|Ac - y\|^2$, for float arrays of any size.
  Setting it to zero gives the normal equations.
sizes: {n: [2, 5], m: [n + 1, 10]}
inputs:
  A: {shape: [m, n]}
  c: {shape: [n], about: where to take the gradient}
  y: {shape: [m]}
returns: {shape: [n], about: the gradient}
least_scale: 10
groups:
  - name: tall
    about: more rows than columns
    weight: 3
    practice: [{A: [[1, 0], [1, 1], [1, 3]], c: [1, -2], y: [2, 1, -1]}]
    hidden: [{count: 3}]
  - name: extremes
    about: a square, wide, long or one-column matrix, or the best c
    practice: [{A: [[1, 2], [0, 3]], c: [1, 1], y: [1, 2]}]
    hidden:
      - {count: 1, m: n}
      - {count: 1, m: 1}
      - {count: 1, n: 1}
      - {count: 1, y: {value: A @ c}}
      - {count: 1, m: 20, y: {scale: [10, 30]}}
