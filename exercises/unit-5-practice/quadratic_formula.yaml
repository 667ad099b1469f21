title: Write the quadratic approximation
tags: {outcomes: [U5-LO5], competencies: [P, R]}
points: 1
vary:
  value: [1, 2, 3, 4, 5, 6, 7]
  g: rng.choice([-5, -4, -3, -2, 2, 3, 4, 5], 2)
  a: [-4, -3, -2, 2, 3, 4]
  b: [-6, -4, -3, -2, 2, 3, 4, 6]
  c: [-4, -3, -2, 2, 3, 4]
question: expression
variables: [x, y]
statement: |
  At the origin, a loss has the value $<<value>>$, and this gradient and Hessian:
  $$g = <<latex(g)>>, \qquad H = <<latex([[2 * a, b], [b, 2 * c]])>>.$$
  Write its quadratic approximation near the origin, as a formula in $x$ and $y$.
answer: <<value>> + <<g[0]>>*x + <<g[1]>>*y + <<a>>*x^2 + <<b>>*x*y + <<c>>*y^2
wrong:
  - answer: <<value>> + <<g[0]>>*x + <<g[1]>>*y + <<2 * a>>*x^2 + <<2 * b>>*x*y + <<2 * c>>*y^2
    why: Your second-order terms are twice too large. The Hessian's term has a factor of one half.
  - answer: <<value>> + <<g[0]>>*x + <<g[1]>>*y + <<a>>*x^2 + <<b>>*x*y/2 + <<c>>*y^2
    why: The entry off the diagonal occurs twice in the Hessian, which cancels the half in the xy term.
  - answer: <<g[0]>>*x + <<g[1]>>*y + <<a>>*x^2 + <<b>>*x*y + <<c>>*y^2
    why: That is the change in the loss. Add its value at the origin.
explanation: |
  With $d = (x, y)$, the approximation is $L(0) + g^T d + \frac{1}{2} d^T H d$. Here
  $$g^T d = <<g[0]>>x <<g[1]:+>>y,$$
  $$d^T H d = <<2 * a>>x^2 <<2 * b:+>>xy <<2 * c:+>>y^2.$$
  Halve the second of these, and add both to $<<value>>$.
