title: A gradient as a formula
tags: {outcomes: [U5-LO2], competencies: [P]}
points: 1
vary:
  a: [-5, -4, -3, -2, 2, 3, 4, 5]
  b: [-5, -4, -3, -2, 2, 3, 4, 5]
  k: [-3, -2, 2, 3]
question: expression
variables: [x, y]
statement: |
  Find the gradient of
  $$f(x, y) = <<a>>x^2 y <<b:+>>e^{<<k>>y}.$$
answer: [<<2 * a>>*x*y, <<a>>*x^2 + <<b * k>>*exp(<<k>>*y)]
wrong:
  - answer: [<<2 * a>>*x*y, <<a>>*x^2 + <<b>>*exp(<<k>>*y)]
    why: The chain rule is missing. Differentiating the exponential brings down the coefficient of y.
  - answer: [<<2 * a>>*x, <<a>>*x^2 + <<b * k>>*exp(<<k>>*y)]
    why: In the derivative in x, the factor y is a constant, and so it stays.
  - answer: [<<2 * a>>*x*y, <<b * k>>*exp(<<k>>*y)]
    why: The first term depends on y too, so it contributes to the derivative in y.
explanation: |
  Hold $y$ fixed, and only the first term changes:
  $$f_x = <<2 * a>>xy.$$
  Hold $x$ fixed, and both change. The chain rule multiplies the exponential by $<<k>>$:
  $$f_y = <<a>>x^2 <<b * k:+>>e^{<<k>>y}.$$
