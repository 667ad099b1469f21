title: Classify a point from three eigenvalues
tags: {outcomes: [U5-LO1, U5-LO5], competencies: [C]}
points: 1
vary:
  signs: [[1, 1, 1], [-1, -1, -1], [1, 1, -1], [1, 0, -1], [1, 1, 0], [0, -1, -1]]
  values: rng.permutation(signs * rng.integers(1, 10, 3))
  kind: 2 if min(signs) < 0 < max(signs) else 3 if 0 in signs else 0 if signs[0] > 0 else 1
question: choice
statement: |
  A smooth loss has three parameters. At one of its critical points, the Hessian has the eigenvalues
  $<<values[0]>>$, $<<values[1]>>$ and $<<values[2]>>$. What follows about that point?
options:
  a:
    text: It is a local minimum
    why: That follows only if every eigenvalue is above zero. An eigenvalue of exactly zero is not enough.
  b:
    text: It is a local maximum
    why: That follows only if every eigenvalue is below zero. An eigenvalue of exactly zero is not enough.
  c:
    text: It is a saddle
    why: That follows only if one eigenvalue is positive and another is negative.
  d:
    text: These eigenvalues do not settle its kind
    why: The test fails only if an eigenvalue is zero and no two of the others have opposite signs.
answer: <<'abcd'[kind]>>
explanation: |
  Each eigenvalue is the curvature along its eigenvector. Here
  <<['all three are positive, so the loss rises in every direction', 'all three are negative, so the loss falls in every direction', 'one is positive and another is negative, so the loss rises along one line and falls along another, whatever the third is', 'one is zero and the other two agree in sign, so terms of higher order decide what happens along the flat direction'][kind]>>.
