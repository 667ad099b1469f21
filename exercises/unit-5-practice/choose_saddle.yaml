title: Which critical point is the saddle?
tags: {outcomes: [U5-LO1], competencies: [P, C]}
points: 1
vary:
  a: [2, 3, 4, 5]
  k: [-3, -2, 2, 3]
  y: [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]
  x: -a if k > 0 else a
question: array
statement: |
  The function
  $$f(x, y) = x^3 - <<3 * a * a>>x <<k:+>>y^2 <<-2 * k * y:+>>y$$
  has two critical points, and one of them is a saddle. Give the saddle as $(x, y)$.
answer: [<<x>>, <<y>>]
wrong:
  - answer: [<<-x>>, <<y>>]
    why: That is the other critical point. At a saddle, f curves up in one direction and down in another.
  - answer: [<<x>>, <<-y>>]
    why: The sign of y is reversed. Substitute it into the derivative in y, which has to give 0.
  - answer: [<<x * a>>, <<y>>]
    why: The equation for x gives the value of x². Take its square root.
explanation: |
  Set the partial derivatives to zero:
  $$3x^2 - <<3 * a * a>> = 0, \qquad <<2 * k>>y <<-2 * k * y:+>> = 0.$$
  So $x = \pm <<a>>$ and $y = <<y>>$. The Hessian is diagonal, and its eigenvalues are $6x$ and
  $<<2 * k>>$. A saddle needs them to have opposite signs, which happens at $x = <<x>>$.
