title: Read the learning rate from the iterates
tags: {outcomes: [U5-LO3], competencies: [P, R]}
points: 1
vary:
  k: [2, 3, 4, 5]
  b: [-9, -7, -5, -3, 3, 5, 7, 9]
  w0: [-3, -2, -1, 1, 2, 3]
  rate: rng.integers(1, 41) / 100
  g: 2 * k * w0 + b
  require: abs(g) > 1
  w1: round(w0 - rate * g, 6)
question: number
statement: |
  The log of a run of gradient descent on $L(w) = <<k>>w^2 <<b:+>>w$ shows $w_0 = <<w0>>$ and then
  $w_1 = <<w1>>$. What was the learning rate?
answer: <<rate>>
wrong:
  - answer: <<-rate>>
    why: A learning rate is positive. The step is minus the rate times the gradient.
  - answer: <<abs(w0 - w1)>>
    why: That is the length of the step. It is the rate times the size of the gradient, so divide by that size.
explanation: |
  The derivative is $L'(w) = <<2 * k>>w <<b:+>>$, so $L'(w_0) = <<g>>$. Solve
  $w_1 = w_0 - \alpha L'(w_0)$ for the rate:
  $$\alpha = \frac{w_0 - w_1}{L'(w_0)} = \frac{<<w0 - w1>>}{<<g>>} = <<rate>>.$$
