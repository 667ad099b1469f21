title: How large can the learning rate be?
tags: {outcomes: [U5-LO3], competencies: [C, P]}
points: 1
vary:
  a: rng.integers(2, 41)
  b: rng.integers(2, 41)
  require: a != b and a != 2 * b and b != 2 * a
  steep: max(a, b)
question: number
exact: true
statement: |
  Gradient descent runs on $L(x, y) = <<a>>x^2 + <<b>>y^2$ from $(1, 1)$. It converges for every
  positive learning rate below some limit, and for none above it. Find that limit.
answer: 1/<<steep>>
wrong:
  - answer: 1/<<min(a, b)>>
    why: That is the limit for the flatter coordinate. The steeper one diverges first, so it sets the limit.
  - answer: 1/<<2 * steep>>
    why: At that rate the steeper coordinate lands on 0 in one step. A larger rate overshoots, but can still converge.
  - answer: 2/<<steep>>
    why: The derivative of a square brings down a 2, which halves the limit.
explanation: |
  A step multiplies $x$ by $1 - <<2 * a>>\alpha$ and $y$ by $1 - <<2 * b>>\alpha$. Both coordinates
  shrink only while both factors are between $-1$ and $1$. The first to reach $-1$ is
  $1 - <<2 * steep>>\alpha$, and it does so at $\alpha = \frac{1}{<<steep>>}$. So a larger rate is
  not always a better one.
