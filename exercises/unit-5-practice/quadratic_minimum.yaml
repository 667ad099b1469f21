title: The bottom of the local bowl
tags: {outcomes: [U5-LO5], competencies: [P, C]}
points: 1
vary:
  a: [3, 4, 5]
  b: [-2, -1, 1, 2]
  c: [2, 3, 4]
  d: rng.choice([-4, -3, -2, -1, 1, 2, 3, 4], 2)
  H: '[[a, b], [b, c]]'
  g: -H @ d
  require: np.any(g != -d) and np.any(g != d)
question: array
statement: |
  At the current weights, a loss has this gradient and Hessian:
  $$g = <<latex(g)>>, \qquad H = <<latex(H)>>.$$
  Which step $d$ leads to the lowest point of its quadratic approximation?
answer: <<d>>
wrong:
  - answer: <<-d>>
    why: You solved Hd = g, which leads uphill. The equation is Hd = −g.
  - answer: <<-g>>
    why: That is the direction of steepest descent, which ignores the curvature. Solve Hd = −g.
  - answer: <<-g / np.diag(H)>>
    why: You used only the diagonal of H. The other entries couple the two equations.
explanation: |
  $H$ has a positive trace and the positive determinant $<<a * c - b * b>>$, so both eigenvalues are
  positive and the approximation is a bowl. Its gradient $g + Hd$ is zero when $Hd = -g$, so
  $$d = \frac{1}{<<a * c - b * b>>} <<latex([[c, -b], [-b, a]])>> <<latex(-g)>> = <<latex(d)>>.$$
