title: How far off is the network?
tags: {outcomes: [U5-LO7], competencies: [P, R]}
points: 1
vary:
  shift: [1, 2, 3]
  c: rng.choice([-4, -3, -2, 2, 3, 4], 3)
  t: '[-rng.integers(1, 4), shift, shift + rng.integers(1, 3)]'
  r: rng.choice([-3, -2, -1, 1, 2, 3], 3)
  A: np.c_[t ** 0, np.maximum(t, 0), np.maximum(t - shift, 0)]
  y: A @ c + r
  require: np.any(A @ c != r) and c[1] * t[0] + c[2] * (t[0] - shift) != 0
question: array
statement: |
  With $\sigma(z) = \max(z, 0)$, a network computes
  $$N(t) = <<c[0]>> <<c[1]:+>>\sigma(t) <<c[2]:+>>\sigma(t - <<shift>>).$$
  Find the three residuals $y_i - N(t_i)$ for
  $$t = <<t>>, \qquad y = <<y>>.$$
answer: <<r>>
wrong:
  - answer: <<-r>>
    why: Every sign is reversed. Subtract the prediction from the data.
  - answer: <<A @ c>>
    why: Those are the predictions. Subtract them from y.
  - answer: <<y - np.c_[t ** 0, t, t - shift] @ c>>
    why: The activation is missing. A hidden unit gives 0 wherever its input is negative.
explanation: |
  Row $i$ of the design matrix holds $1$, $\sigma(t_i)$ and $\sigma(t_i - <<shift>>)$. The predictions are
  $$Ac = <<latex(A)>> <<latex(c)>> = <<latex(A @ c)>>.$$
  Subtract them from $y$.
