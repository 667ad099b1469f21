title: Solve for a zero gradient
tags: {outcomes: [U5-LO1], competencies: [P]}
points: 1
vary:
  k: [-4, -3, -2, 2, 3, 4]
  x: [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]
  y: [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]
  r: -2 * x - k * y
  require: abs(r) > 1 and abs(x) != abs(y)
question: array
statement: |
  Find the one critical point $(x, y)$ of
  $$f(x, y) = x^2 <<k:+>>xy <<r:+>>x <<-k * x:+>>y.$$
answer: [<<x>>, <<y>>]
wrong:
  - answer: [<<-x>>, <<-y>>]
    why: Both signs are reversed. A constant changes sign when it crosses to the other side of an equation.
  - answer: [<<y>>, <<x>>]
    why: The coordinates are swapped. Here it is the derivative in y that gives you x.
  - answer: [<<x>>, <<y + x / k>>]
    why: Your x is right, but the derivative of x² is 2x, and you used x.
explanation: |
  Both partial derivatives must be zero:
  $$f_x = 2x <<k:+>>y <<r:+>> = 0, \qquad f_y = <<k>>x <<-k * x:+>> = 0.$$
  The second equation gives $x = <<x>>$. The first then reads $<<k>>y <<-k * y:+>> = 0$, so $y = <<y>>$.
