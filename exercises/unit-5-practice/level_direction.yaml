title: A direction with no slope
tags: {outcomes: [U5-LO2], competencies: [C, R]}
points: 1
vary:
  b: [-5, -4, -3, -2, 2, 3, 4, 5]
  x: [-4, -3, -2, -1, 1, 2, 3, 4]
  y: [-3, -2, -1, 1, 2, 3]
  g: '[y, x + 2 * b * y]'
  require: g[1] != 0 and abs(g[0]) != abs(g[1])
  v: np.array([-g[1], g[0]]) // np.gcd(*g) * np.sign(y)
question: array
equivalence: scale
statement: |
  Let $f(x, y) = xy <<b:+>>y^2$. Give a nonzero vector along which the directional derivative of $f$
  at $(<<x>>, <<y>>)$ is zero.
answer: <<v>>
wrong:
  - answer: <<g>>
    why: That is parallel to the gradient, where the slope is steepest. You need a perpendicular vector.
  - answer: <<g[::-1]>>
    why: Swapping the entries of the gradient is half of a quarter turn. One of them must also change sign.
explanation: |
  The gradient is $(y, x <<2 * b:+>>y)$, which at this point is $<<g>>$. The slope is zero along
  any vector perpendicular to it, such as $<<v>>$:
  $$<<g>> \cdot <<v>> = 0.$$
