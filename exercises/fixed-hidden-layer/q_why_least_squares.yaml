title: Why least squares applies
tags: {outcomes: [U5-LO6, U5-LO7], competencies: [C, M, R]}
points: 1
question: choice
statement: Why can this network be trained by solving a linear least-squares problem?
options:
  a:
    text: $N_c(t)$ is a linear function of $t$
    why: Its graph bends, as tanh does. Ask which quantity is the unknown in training.
  b:
    text: Some $c$ always makes the residual zero
    why: >
      Five equations in four unknowns rarely have a solution. The best residual is orthogonal to
      the columns, which does not make it zero.
  c:
    text: $A$ is square and invertible
    why: A has a row for each data point, so it is usually tall and has no inverse.
  d: {text: The vector of predictions depends linearly on $c$}
answer: d
explanation: >
  The predictions are Ac for a fixed A, so the best c is the one that brings Ac closest to y. The
  model is nonlinear in t, but t is not what is being solved for.
