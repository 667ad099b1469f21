title: Update the last layer
tags: {outcomes: [U5-LO7], competencies: [P, C, T]}
points: 4
signature: rank_one_update(W, g, h, alpha)
statement: |
  A last layer turns a hidden vector $h$ into scores $Wh$. If $g$ is the gradient of the loss in
  those scores, then its gradient in $W$ is $g h^T$. Return the weights after one step of gradient
  descent, $W - \alpha g h^T$.

  The arrays hold floats. `W` need not be square, `alpha` is any positive number, and `g` or `h`
  may be zero.
sizes: {m: [2, 5], d: [m + 1, 8]}
inputs:
  W: {shape: [m, d], about: the weights}
  g: {shape: [m], about: the gradient in the scores}
  h: {shape: [d], about: the hidden vector}
  alpha: {scale: [0.02, 0.9], about: the learning rate}
returns: {shape: [m, d], about: the new weights}
groups:
  - name: ordinary
    about: a wide, tall or square W
    weight: 2
    practice:
      - {W: [[1, 0, 2], [3, -1, 4]], g: [1, -2], h: [2, 1, 3], alpha: 0.1}
      - {W: [[1, 2], [3, 4]], g: [1, 3], h: [2, -1], alpha: 0.5}
    hidden: [{count: 1}, {count: 1, m: [6, 9], d: [2, 5]}, {count: 1, d: m}]
  - name: zeros
    about: zeros in g or h
    practice: [{W: [[1, 2, 3], [4, 5, 6]], g: [0, 0], h: [1, 0, 2], alpha: 0.5}]
    hidden:
      - {count: 1, g: {structure: zero}}
      - {count: 1, h: {structure: zero}}
      - {count: 1, g: {structure: sparse}, h: {structure: sparse}}
  - name: extremes
    about: one or many rows or columns, or a very small or very large step
    practice: [{W: [[1, 2]], g: [3], h: [1, -1], alpha: 20}]
    hidden:
      - {count: 1, m: 1, alpha: {scale: [5, 50]}}
      - {count: 1, d: 1, alpha: {scale: [0.001, 0.002]}}
      - {count: 1, m: 1, d: 1}
