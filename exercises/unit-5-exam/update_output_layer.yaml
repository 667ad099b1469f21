title: A rank-one update
tags: {outcomes: [U5-LO3, U5-LO7], competencies: [P, C, T]}
points: 3
vary:
  rate: [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]
signature: update_output_layer(W, g, h)
statement: |
  An output layer computes the scores $Wh$, and the loss has the gradient $g$ in those scores.
  Return the weights after one step of gradient descent with the learning rate $<<rate>>$.

  The arrays hold floats, and `W` need not be square.
sizes: {m: [2, 5], d: [m + 1, 8]}
inputs:
  W: {shape: [m, d], about: the weights}
  g: {shape: [m], about: the gradient in the scores}
  h: {shape: [d], about: the hidden vector}
returns: {shape: [m, d], about: the new weights}
groups:
  - name: ordinary
    about: a wide, tall or square W
    weight: 2
    practice: [{W: [[2, 0, 1], [-1, 3, 5]], g: [2, -1], h: [1, 4, 3]}]
    hidden: [{count: 1}, {count: 1, m: [6, 9], d: [2, 5]}, {count: 1, d: m}]
  - name: extremes
    about: one row, one column, or zeros
    practice: [{W: [[4, 1]], g: [2], h: [0, -1]}]
    hidden:
      - {count: 1, m: 1}
      - {count: 1, d: 1}
      - {count: 1, g: {structure: sparse}, h: {structure: sparse}}
