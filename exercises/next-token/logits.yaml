title: Score the tokens
tags: {outcomes: [U5-LO3], competencies: [P, T]}
points: 2
signature: logits(W, h, b)
statement: Return the scores, or logits, $Wh + b$. All three arguments are float arrays.
sizes: {m: [2, 5], d: [m + 1, 8]}
inputs:
  W: {shape: [m, d], about: one row of weights for each token}
  h: {shape: [d], about: the hidden vector}
  b: {shape: [m], about: the biases}
returns: {shape: [m], about: one score for each token}
least_scale: 1
groups:
  - name: ordinary
    about: a wide, tall or square W
    weight: 3
    practice:
      - {W: [[1, 0, 2], [3, -1, 4]], h: [2, 1, -1], b: [0.5, -2]}
      - {W: [[1, 2], [3, 4]], h: [2, -1], b: [1, 3]}
    hidden: [{count: 1}, {count: 1, m: 9, d: [2, 6]}, {count: 1, d: m}]
  - name: extremes
    about: one token or one hidden unit
    practice: [{W: [[1, 2]], h: [3, 1], b: [-1]}]
    hidden:
      - {count: 1, m: 1}
      - {count: 1, d: 1}
