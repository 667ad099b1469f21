title: What training changes
tags: {outcomes: [U5-LO6, U5-LO7], competencies: [C, M, R]}
points: 1
question: choice
statement: Which of these does training get to choose in this model?
options:
  a:
    text: The shifts $0$, $1$ and $-1$
    why: The shifts belong to the hidden layer, and that is the part that is held fixed.
  b: {text: The coefficients $c$}
  c:
    text: The outputs $y$
    why: The outputs are observed data. A model has to adapt to them, not they to it.
  d:
    text: The inputs $t$
    why: The inputs say where the data were observed, so they are given.
answer: b
explanation: The data are given and the hidden layer is frozen, which leaves the four coefficients.
