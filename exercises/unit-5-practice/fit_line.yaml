title: Solve the normal equations
tags: {outcomes: [U5-LO6], competencies: [P]}
points: 1
vary:
  middle: [-1, 0, 1, 2]
  c: rng.choice([-4, -3, -2, -1, 1, 2, 3, 4], 2, replace=False)
  k: [-2, -1, 1, 2]
  t: '[middle - 1, middle, middle + 1]'
  A: np.c_[t ** 0, t]
  r: '[k, -2 * k, k]'
  y: A @ c + r
question: array
statement: |
  Find the coefficients $(c_0, c_1)$ of the least-squares line $c_0 + c_1 t$ for
  $$t = <<t>>, \qquad y = <<y>>.$$
answer: <<c>>
wrong:
  - answer: <<c[::-1]>>
    why: The two coefficients are swapped. The constant comes first, and then the slope.
  - answer: <<c + [k, 0]>>
    why: That line passes through the first and last points and ignores the middle one. Least squares weighs all three.
explanation: |
  The columns of $A$ are the ones and $t$, so $A^T A c = A^T y$ reads
  $$<<latex(A.T @ A)>> c = <<latex(A.T @ y)>>.$$
  The determinant is 6, and
  $$c = \frac{1}{6} <<latex([[t @ t, -sum(t)], [-sum(t), 3]])>> <<latex(A.T @ y)>> = <<latex(c)>>.$$
  As a check, the residual $y - Ac = <<r>>$ is perpendicular to both columns.
