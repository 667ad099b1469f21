title: Fit the output layer
tags: {outcomes: [U5-LO6, U5-LO7], competencies: [P, M, T]}
points: 4
signature: fit_output_layer(t, y)
statement: |
  Return the four coefficients $c$ that make $\sum_i (N_c(t_i) - y_i)^2$ least, for the network
  with the hidden units $\tanh(t)$, $\tanh(t - <<a>>)$ and $\tanh(t + <<b>>)$.

  The inputs are floats, spread widely enough that exactly one $c$ is best.
sizes: {m: [7, 14]}
inputs:
  t: {shape: [m], range: [-4, 4], about: the data inputs}
  y: {shape: [m], about: the values to fit}
require: np.linalg.cond(shifted_design(t)) < 200
returns: {shape: [4], about: the coefficients c}
follow_through:
  helper: shifted_design(t)
  answer: np.linalg.lstsq(shifted_design, y, rcond=None)[0]
groups:
  - name: ordinary
    about: more points than coefficients
    weight: 3
    practice: [{t: [-3, -1, 0.5, 1, 2, 3.5], y: [2, 0, 1, 3, -1, 5]}]
    hidden:
      - {count: 2}
      - {count: 1, m: 20, y: {scale: [10, 30]}}
      - {count: 1, t: {structure: repeats}}
  - name: square
    about: exactly four points
    practice: [{t: [-3, -0.5, 0.5, 3], y: [1, 4, 2, 0]}]
    hidden: [{m: 4}]
rubric:
  reuse: {points: 0.5, text: The design matrix comes from `shifted_design` and is not built a second time.}
  clear: {points: 0.5, text: 'A reader can tell, from names or a comment, which problem is being solved.'}
