title: The next-token loss
tags: {outcomes: [U5-LO3], competencies: [P, M, R]}
points: 4
signature: next_token_loss(scores, tokens)
statement: |
  `tokens` is a text of $L \ge 2$ tokens, each an integer from $0$ to $m - 1$. Row $i$ of `scores`
  holds the logits with which the model predicts `tokens[i + 1]`. Return the sum, over the rows, of
  $-\log p$, where $p$ is the probability that the row's softmax gives to that token.

  Scores lie between $-30$ and $30$, except in one group of cases worth a quarter of the points.
  There they may be thousands apart or far from zero, and $p$ itself may be too small for a float.
sizes: {L: [4, 8], m: [3, 6]}
inputs:
  tokens: {shape: [L], dtype: int, range: [0, m - 1]}
  scores: {shape: [L - 1, m], range: [-4, 4]}
returns: {about: the loss}
least_scale: 1
groups:
  - name: ordinary
    about: small scores
    weight: 2
    practice: [{tokens: [0, 2, 1], scores: [[1, 0, 2], [0.5, -1, 3]]}]
    hidden: [{count: 3}, {count: 1, L: 5, m: 4}]
  - name: extremes
    about: a text of two tokens or many, many kinds of token, or scores as large as ±30
    practice: [{tokens: [1, 0], scores: [[-30, 30]]}]
    hidden:
      - {count: 1, L: 2}
      - {count: 1, scores: {range: [-30, 30]}}
      - {count: 1, scores: {value: "30 - 60 * np.eye(m)[tokens[1:]]"}}
      - {count: 1, L: 20, m: 10}
  - name: stability
    about: scores that are thousands apart, or far from zero
    practice: [{tokens: [0, 1, 1], scores: [[2000, -1000], [-3000, -3001]]}]
    hidden:
      - {count: 1, scores: {range: [-4000, 4000]}}
      - {count: 1, scores: {value: "rng.rand(L - 1, m) + 3000 - 5000 * np.eye(m)[tokens[1:]]"}}
      - {count: 1, scores: {range: [711, 715]}}
      - {count: 1, scores: {range: [-752, -748]}}
      - {count: 1, scores: {value: "rng.rand(L - 1, m) + 3000 * (np.arange(L - 1) == L - 2)[:, None]"}}
