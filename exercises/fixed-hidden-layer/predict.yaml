title: Evaluate the network
tags: {outcomes: [U5-LO7], competencies: [P, R]}
points: 2
signature: predict(c, t)
statement: |
  Return the network's value $N_c(t_i)$ at each entry of `t`, which is as in `design_matrix`.
  One matrix product is enough.
sizes: {m: [5, 12]}
inputs:
  c: {shape: [4], about: the coefficients}
  t: {shape: [m], about: the inputs}
returns: {shape: [m], about: the predictions}
least_scale: 1
follow_through: {helper: design_matrix(t), answer: design_matrix @ c}
groups:
  - name: ordinary
    about: floats in no particular order
    weight: 3
    practice: [{c: [1, 2, -1, 0.5], t: [0.5, -1.5, 2]}]
    hidden: [{count: 2}, {count: 1, m: 4}]
  - name: extremes
    about: integer inputs, one or many inputs, inputs as large as ±50, or large coefficients
    practice: [{c: [0.5, 1, 3, -2], t: [1]}]
    hidden:
      - {count: 1, t: {dtype: int, range: [-5, 5], structure: repeats}}
      - {count: 1, m: 1}
      - {count: 1, t: {range: [-50, 50]}}
      - {count: 1, m: 50, c: {scale: [10, 30]}}
