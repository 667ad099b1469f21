title: The slope of a surface along a vector
tags: {outcomes: [U5-LO2], competencies: [P, R]}
points: 1
vary:
  a: [-3, -2, 2, 3]
  b: [-4, -3, -2, 2, 3, 4]
  x: [-2, -1, 1, 2]
  y: [-3, -2, -1, 1, 2, 3]
  v: [[3, 4], [4, 3], [-3, 4], [4, -3], [5, 12], [12, -5], [-5, 12], [-12, -5]]
  g: '[2 * a * x + b * y, b * x]'
  dot: g @ v
  require: dot != 0
  length: round(np.hypot(*v))
question: number
exact: true
statement: |
  Let $f(x, y) = <<a>>x^2 <<b:+>>xy$. Find its directional derivative at the point $(<<x>>, <<y>>)$,
  in the direction of the vector $<<v>>$.
answer: <<dot>>/<<length>>
wrong:
  - answer: <<dot>>
    why: The direction was not normalised. Divide it by its length before you take the dot product.
  - answer: <<dot>>/<<length * length>>
    why: You divided by the squared length of the direction. Divide by the length itself.
explanation: |
  The gradient is $(<<2 * a>>x <<b:+>>y, <<b>>x)$, which at this point is $<<g>>$. The direction has
  length $<<length>>$, so the derivative is
  $$\frac{<<g>> \cdot <<v>>}{<<length>>} = \frac{<<dot>>}{<<length>>}.$$
