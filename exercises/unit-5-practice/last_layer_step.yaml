title: A rank-one update by hand
tags: {outcomes: [U5-LO7, U5-LO3], competencies: [P, C]}
points: 1
vary:
  W: rng.integers(-4, 6, (2, 2))
  g: rng.choice([-3, -2, -1, 1, 2, 3], 2)
  h: rng.choice([-2, -1, 1, 2, 3, 4], 2)
  rate: [0.1, 0.2, 0.5]
  require: g[0] * h[1] != g[1] * h[0]
  G: np.outer(g, h)
question: array
statement: |
  A last layer turns the hidden vector $h$ into the scores $Wh$, and $g$ is the gradient of the loss
  in those scores:
  $$W = <<latex(W)>>, \qquad h = <<latex(h)>>, \qquad g = <<latex(g)>>.$$
  Find $W$ after one step of gradient descent with the learning rate $<<rate>>$.
answer: <<W - rate * G>>
wrong:
  - answer: <<W + rate * G>>
    why: You added the gradient, which raises the loss. Descent subtracts it.
  - answer: <<W - rate * G.T>>
    why: Your outer product is transposed. Its rows follow g, as the rows of W follow the scores.
  - answer: <<W - rate * (g @ h)>>
    why: You used the dot product of g and h, which is one number. The gradient is their outer product, a matrix.
  - answer: <<W - G>>
    why: The gradient has to be multiplied by the learning rate.
explanation: |
  Score $i$ changes with $W_{ij}$ at the rate $h_j$, so the gradient in $W$ is the outer product
  $$g h^T = <<latex(G)>>.$$
  Each of its rows is a multiple of $h^T$, so it has rank one. Subtract $<<rate>>$ times this from $W$.
