title: The steepest way down
tags: {outcomes: [U5-LO2], competencies: [P, C]}
points: 1
vary:
  a: [-3, -2, 2, 3]
  b: [-7, -5, -4, -3, -2, 2, 3, 4, 5, 7]
  x: [-2, -1, 1, 2]
  y: [-2, -1, 1, 2, 3]
  g: '[2 * a * x, b]'
  d: -g // np.gcd(*g)
  n: d @ d
question: array
exact: true
statement: |
  You stand at $(<<x>>, <<y>>)$ on the surface $f(x, y) = <<a>>x^2 <<b:+>>y$. Give the unit vector in
  whose direction $f$ falls fastest.
answer: <<d / np.sqrt(n)>>
wrong:
  - answer: <<-d / np.sqrt(n)>>
    why: That is the steepest way up. The gradient points uphill, so reverse it.
  - answer: <<-g>>
    why: The direction is right, but this is not a unit vector. Divide it by its length.
  - answer: <<g>>
    why: That is the gradient, which points uphill. Reverse it, and scale it to length 1.
explanation: |
  The gradient is $(<<2 * a>>x, <<b>>)$, which at this point is $<<g>>$. It points the steepest way
  up, so the steepest way down is along $<<d>>$. That vector has length $<<exact(np.sqrt(n))>>$, and dividing
  by this gives the unit vector.
