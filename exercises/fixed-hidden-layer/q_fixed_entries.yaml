title: What the data decide
tags: {outcomes: [U5-LO6, U5-LO7], competencies: [C, M, R]}
points: 1
question: choice
statement: You know the inputs $t_1, \ldots, t_m$, but have not trained yet. How much of $A$ can you fill in?
options:
  a:
    text: The first column, and no more
    why: Look at what the other columns are computed from. Does anything unknown appear there?
  b:
    text: Nothing, until $c$ has been found
    why: The coefficients multiply A from outside. Write out one row and look for c in it.
  c: {text: Every entry}
  d:
    text: Nothing, until the outputs $y_i$ are known too
    why: The outputs stand on the other side of Ac ≈ y. Write out one row and look for y in it.
answer: c
explanation: Each entry is 1 or tanh of a shifted input, and the shifts are frozen.
