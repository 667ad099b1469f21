title: Let the shifts move
tags: {outcomes: [U5-LO7], competencies: [P, C, M], tier: Extension}
points: 2
signature: shift_gradient(c, shifts, t, y)
statement: |
  Unfreeze the hidden layer. With $s_j$ standing for `shifts[j - 1]`, the model becomes

  $$N(t) = c_0 + c_1 \tanh(t - s_1) + c_2 \tanh(t - s_2) + c_3 \tanh(t - s_3).$$

  Return the gradient in the three shifts of the loss $\sum_i (N(t_i) - y_i)^2$. All four arguments
  are float arrays. The gradient is not linear in the shifts, so no linear solve makes it zero.
sizes: {m: [4, 10]}
inputs:
  c: {shape: [4]}
  shifts: {shape: [3], range: [-2, 2]}
  t: {shape: [m]}
  y: {shape: [m]}
returns: {shape: [3], about: the gradient}
least_scale: 1
groups:
  - name: ordinary
    about: several data points
    weight: 3
    practice: [{c: [1, 2, -1, 0.5], shifts: [0, 1, -1], t: [0.5, -1.5], y: [1, 2]}]
  - name: extremes
    about: one, three or many data points, or a coefficient of zero
    practice: [{c: [1, 0, 2, -1], shifts: [0.5, 1, -1], t: [0], y: [2]}]
    hidden:
      - {count: 1, m: 1}
      - {count: 1, m: 3}
      - {count: 1, c: {structure: sparse}}
      - {count: 1, m: 20, t: {range: [-10, 10]}}
