title: Train the output layer
tags: {outcomes: [U5-LO7], competencies: [P, M]}
points: 1
vary:
  shift: [1, 2, 3]
  h: [1, 2, 3]
  c: rng.choice([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5], 2, replace=False)
  k: [-2, -1, 1, 2]
  t: '[shift - 3, shift - 1, shift + h]'
  A: '[[1, 0], [1, 0], [1, h]]'
  y: A @ c + [k, -k, 0]
question: array
statement: |
  A network has one fixed hidden unit:
  $$N(t) = c_0 + c_1 \max(t - <<shift>>, 0).$$
  Find the $(c_0, c_1)$ with the least squared error on
  $$t = <<t>>, \qquad y = <<y>>.$$
answer: <<c>>
wrong:
  - answer: ['<<c[0]>>', '<<y[2]>>/<<h>>']
    why: The constant is right, but it is part of the last prediction too. Subtract it before you solve for c₁.
  - answer: <<c[::-1]>>
    why: The two coefficients are swapped. The constant comes first.
  - answer: ['<<c[0] + k>>', '<<y[2] - y[0]>>/<<h>>']
    why: That fits the first and last points and ignores the second. The best constant for two values is their mean.
explanation: |
  The hidden unit gives $<<A[:, 1]>>$ on the three inputs, so
  $$A = <<latex(A)>>.$$
  The normal equations $A^T A c = A^T y$ read
  $$<<latex(A.T @ A)>> c = <<latex(A.T @ y)>>,$$
  and give $c = <<c>>$. The constant is the mean of the two values where the unit is off, and $c_1$
  then fits the last point exactly.
