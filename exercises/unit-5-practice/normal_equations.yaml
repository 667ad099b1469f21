title: Set up the normal equations
tags: {outcomes: [U5-LO6], competencies: [P, M]}
points: 1
vary:
  t: np.sort(rng.choice(7, 4, replace=False)) - 2
  y: rng.integers(-2, 6, 4)
  require: sum(t) ** 2 != t @ t and sum(y) != 0
  A: np.c_[t ** 0, t]
  G: A.T @ A
  b: A.T @ y
question: array
statement: |
  You fit a line $c_0 + c_1 t$ by least squares to
  $$t = <<t>>, \qquad y = <<y>>.$$
  Setting the gradient of $\|Ac - y\|^2$ to zero gives two equations for $c$. Give them as the
  augmented matrix $[A^T A \mid A^T y]$.
answer: <<np.c_[G, b]>>
wrong:
  - answer: <<np.c_[[[4, sum(t)], [sum(t), sum(t) ** 2]], b]>>
    why: The second diagonal entry is the sum of the squares of t, and you squared the sum.
  - answer: <<np.c_[G, -b]>>
    why: The gradient is 2(AᵀAc − Aᵀy), so Aᵀy has a plus sign once it is on the right-hand side.
  - answer: <<np.c_[G[::-1, ::-1], b[::-1]]>>
    why: Your columns of A are in the other order. The constant comes first in c, so the column of ones does too.
explanation: |
  The columns of $A$ are the ones and $t$. The gradient $2A^T(Ac - y)$ is zero when
  $A^T A c = A^T y$, and each entry there is a dot product with a column:
  $$A^T A = \begin{bmatrix} 4 & \sum t_i \\ \sum t_i & \sum t_i^2 \end{bmatrix} = <<latex(G)>>,$$
  $$A^T y = \begin{bmatrix} \sum y_i \\ \sum t_i y_i \end{bmatrix} = <<latex(b)>>.$$
