title: Train the last layer
tags: {outcomes: [U5-LO2, U5-LO3], competencies: [P, M, T]}
points: 4
signature: train_last_layer(W, H, targets, alpha)
statement: |
  Each row $h$ of `H` is one example's hidden vector, and `targets` holds the index of each
  example's true token. Go through the examples once, in order. For each, take $g$ to be the
  softmax of $Wh$ minus the one-hot vector of its target, using $W$ as it then stands, and replace
  $W$ by $W - \alpha g h^T$. Return the final $W$.

  `W` and `H` hold floats, there is at least one example, and the scores stay small.
sizes: {m: [2, 4], d: [m + 1, 6], k: [3, 7]}
inputs:
  W: {shape: [m, d], range: [-1, 1], about: the starting weights}
  H: {shape: [k, d], range: [-1.5, 1.5]}
  targets: {shape: [k], dtype: int, range: [0, m - 1]}
  alpha: {range: [0.1, 0.8], about: the learning rate}
returns: {shape: [m, d], about: the trained weights}
groups:
  - name: ordinary
    about: several examples
    weight: 3
    practice:
      - {W: [[1, 0, -1], [0, 0.5, 1]], H: [[1, 2, 0], [-1, 1, 1]], targets: [1, 0], alpha: 0.5}
    hidden: [{count: 2}, {count: 1, m: 5, d: 3}, {count: 1, d: m}]
  - name: extremes
    about: one example or many, or zero weights
    practice: [{W: [[0, 0], [0, 0]], H: [[1, 2]], targets: [0], alpha: 1}]
    hidden:
      - {count: 1, k: 1}
      - {count: 1, W: {structure: zero}}
      - {count: 1, k: 20, m: 2, d: 3, alpha: {range: [0.05, 0.1]}}
