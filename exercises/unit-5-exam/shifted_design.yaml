title: The design matrix
tags: {outcomes: [U5-LO7], competencies: [P, R, T]}
points: 4
signature: shifted_design(t)
statement: |
  Return the matrix $A$ for which $Ac$ lists the network's outputs at the entries of `t`. Its four
  columns are $1$, $\tanh(t)$, $\tanh(t - <<a>>)$ and $\tanh(t + <<b>>)$.

  `t` has at least one entry. Its entries are integers or floats between $-50$ and $50$, in any
  order, and may repeat.
sizes: {m: [5, 12]}
inputs:
  t: {shape: [m], about: the data inputs}
returns: {shape: [m, 4], about: the design matrix A}
groups:
  - name: ordinary
    about: floats in no particular order
    weight: 2
    practice: [{t: [1.5, -0.5, 3]}]
    hidden: [{count: 1}, {count: 1, m: 4}, {count: 1, m: 50}]
  - name: integers
    about: an integer array
    practice: [{t: [2, -1]}]
    hidden: [{t: {dtype: int, range: [-5, 5]}}]
  - name: extremes
    about: one entry, repeated entries, or entries as large as ±50
    practice: [{t: [-50, 1, 1]}]
    hidden:
      - {count: 1, m: 1}
      - {count: 1, t: {structure: repeats}}
      - {count: 1, t: {value: "np.r_[50, 0, rng.uniform(-50, 50, m - 3), -50]"}}
