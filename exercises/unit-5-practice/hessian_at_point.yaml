title: The Hessian at a point
tags: {outcomes: [U5-LO5], competencies: [P]}
points: 1
vary:
  a: [-3, -2, 2, 3]
  b: [-4, -3, -2, 2, 3, 4]
  c: [-5, -4, -3, -2, 2, 3, 4, 5]
  x: [-2, -1, 1, 2]
  y: [-3, -2, -1, 1, 2, 3]
  xx: 6 * a * x + 2 * b * y
  xy: 2 * b * x
question: array
statement: |
  Find the Hessian at $(<<x>>, <<y>>)$ of
  $$f(x, y) = <<a>>x^3 <<b:+>>x^2 y <<c:+>>y^2.$$
answer: [[<<xx>>, <<xy>>], [<<xy>>, <<2 * c>>]]
wrong:
  - answer: [[<<xx>>, 0], [0, <<2 * c>>]]
    why: The mixed derivative is missing. The middle term holds both x and y, so it is not zero.
  - answer: [[<<6 * a * x>>, <<xy>>], [<<xy>>, <<2 * c>>]]
    why: The middle term survives two derivatives in x, so it belongs in the top left entry too.
  - answer: [[<<xx>>, <<xy>>], [<<xy>>, <<c>>]]
    why: The second derivative of y² is 2, so the bottom right entry is twice the coefficient.
explanation: |
  The first derivatives are
  $$f_x = <<3 * a>>x^2 <<2 * b:+>>xy, \qquad f_y = <<b>>x^2 <<2 * c:+>>y.$$
  Differentiate each again:
  $$f_{xx} = <<6 * a>>x <<2 * b:+>>y, \qquad f_{xy} = <<2 * b>>x, \qquad f_{yy} = <<2 * c>>.$$
  Substitute $x = <<x>>$ and $y = <<y>>$, and put $f_{xy}$ in both places off the diagonal.
