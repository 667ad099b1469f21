title: The peak and the dip of a cubic
tags: {outcomes: [U5-LO1], competencies: [P, C]}
points: 1
vary:
  p: [-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6]
  q: [-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6]
  require: abs(p) != abs(q)
  k: 2 if p < q else -2
question: array
statement: |
  The function
  $$f(t) = <<k>>t^3 <<-3 * k * (p + q) // 2:+>>t^2 <<3 * k * p * q:+>>t$$
  has one local maximum and one local minimum. Give the value of $t$ at the maximum, and then at the minimum.
answer: [<<p>>, <<q>>]
wrong:
  - answer: [<<q>>, <<p>>]
    why: These are the critical points, but their kinds are swapped. A maximum needs a negative second derivative.
  - answer: [<<-q>>, <<-p>>]
    why: Both signs are reversed. A factor (t − a) is zero at t = a, not at t = −a.
explanation: |
  Differentiate and factorise:
  $$f'(t) = <<3 * k>>(t <<-p:+>>)(t <<-q:+>>).$$
  So the critical points are $<<p>>$ and $<<q>>$. The second derivative is
  $f''(t) = <<6 * k>>t <<-3 * k * (p + q):+>>$. At $<<p>>$ it is $<<3 * k * (p - q)>>$, which is negative, so
  that is the maximum. At $<<q>>$ it is $<<3 * k * (q - p)>>$, so that is the minimum.
