title: The gradient in the scores
tags: {outcomes: [U5-LO2], competencies: [P, C]}
points: 2
signature: logit_gradient(scores, target)
statement: |
  One prediction costs $-\log p$, where $p$ is entry `target` of the softmax of `scores`. Return
  the gradient of this cost in the scores, which are floats between $-30$ and $30$.
sizes: {m: [3, 8]}
inputs:
  scores: {shape: [m], range: [-3, 3]}
  target: {dtype: int, range: [1, m - 2], about: the index of the true token}
returns: {shape: [m], about: the gradient}
least_scale: 1
groups:
  - name: ordinary
    about: small scores
    weight: 3
    practice: [{scores: [1, -0.5, 2], target: 1}]
  - name: extremes
    about: the first or last token as the target, many tokens, or scores as large as ±30
    practice: [{scores: [30, 28], target: 0}]
    hidden:
      - {count: 1, target: {value: 0}}
      - {count: 1, target: {value: m - 1}}
      - {count: 1, scores: {range: [-30, 30]}}
      - {count: 1, m: 20, target: {value: m - 2}}
      - {count: 1, scores: {range: [27, 30]}}
      - {count: 1, scores: {range: [-30, -27]}}
      - {count: 1, scores: {value: "np.full(m, 2.5)"}}
