title: Two steps of gradient descent
tags: {outcomes: [U5-LO3], competencies: [P]}
points: 1
vary:
  setting: [[2, 0.1], [2, 0.2], [3, 0.1], [3, 0.25], [4, 0.1], [4, 0.2], [5, 0.05], [5, 0.15]]
  m: [-4, -3, -2, -1, 1, 2, 3, 4]
  offset: [-5, -4, -2, 2, 4, 5]
  k: round(setting[0])
  rate: setting[1]
  w0: m + offset
  g0: 2 * k * offset
  w1: round(w0 - rate * g0, 6)
  g1: round(2 * k * (w1 - m), 6)
  w2: round(w1 - rate * g1, 6)
question: number
statement: |
  Gradient descent on $L(w) = <<k>>(w <<-m:+>>)^2$ starts at $w_0 = <<w0>>$, with the learning rate
  $\alpha = <<rate>>$. Find $w_2$, the iterate after two steps.
answer: <<w2>>
wrong:
  - answer: <<w1>>
    why: That is w₁. Take one more step from there.
  - answer: <<w1 - rate * g0>>
    why: You used the first gradient twice. Each step needs the gradient at the current point.
  - answer: <<m + offset * (1 + 2 * k * rate) ** 2>>
    why: You added the gradient, which climbs. Descent subtracts it.
explanation: |
  The derivative is $L'(w) = <<2 * k>>(w <<-m:+>>)$. At $w_0$ it is $<<g0>>$, so
  $$w_1 = <<w0>> - <<rate>>(<<g0>>) = <<w1>>.$$
  At $w_1$ it is $<<g1>>$, so
  $$w_2 = <<w1>> - <<rate>>(<<g1>>) = <<w2>>.$$
