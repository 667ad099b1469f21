title: Build the design matrix
tags: {outcomes: [U5-LO7], competencies: [P, R, T]}
points: 4
signature: design_matrix(t)
statement: |
  Return the matrix $A$ that has one row for each entry of `t`, in the order given, and whose four
  columns are $1$, $\tanh(t)$, $\tanh(t - 1)$ and $\tanh(t + 1)$.

  `t` has at least one entry. Its entries may be integers or floats, lie between $-50$ and $50$,
  and may be unsorted or repeated.
sizes: {m: [5, 12]}
inputs:
  t: {shape: [m], about: the data inputs}
returns: {shape: [m, 4], about: the design matrix A}
groups:
  - name: ordinary
    about: floats in no particular order
    weight: 2
    practice: [{t: [0.5, -1.5, 2]}]
    hidden:
      - {count: 1}
      - {count: 1, m: 4}
      - {count: 1, m: 50}
  - name: integers
    about: an integer array
    practice: [{t: [1, -2]}]
    hidden: [{t: {dtype: int, range: [-5, 5]}}]
  - name: extremes
    about: a single entry, repeated entries, or entries as large as ±50
    practice: [{t: [0.5]}, {t: [50, 0, 0, -50]}]
    hidden:
      - {count: 1, m: [1, 1]}
      - {count: 1, t: {structure: repeats}}
      - {count: 1, t: {value: "np.r_[50, 0, rng.uniform(-50, 50, m - 3), -50]"}}
