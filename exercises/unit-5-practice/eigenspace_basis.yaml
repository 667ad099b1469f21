title: A basis of an eigenspace
tags: {outcomes: [U5-LO4], competencies: [P, C]}
points: 1
vary:
  p: [-4, -3, -2, -1, 1, 2, 3, 4]
  q: [-4, -3, -2, -1, 1, 2, 3, 4]
  value: [-3, -2, -1, 1, 2, 3, 4]
  R: np.outer([1, p, q], [1, p, q])
question: array
equivalence: basis
statement: |
  Give a basis of the eigenspace of this matrix for the eigenvalue $<<value>>$.
  $$S = <<latex(R + value * np.eye(3))>>$$
answer: [[<<-p>>, 1, 0], [<<-q>>, 0, 1]]
wrong:
  - answer: [[<<p>>, 1, 0], [<<q>>, 0, 1]]
    why: The sign of each first entry is reversed. The free variables change sign when you solve for the first one.
explanation: |
  Subtract $\lambda = <<value>>$ along the diagonal:
  $$S - \lambda I = <<latex(R)>>.$$
  Every row is a multiple of the first, so an eigenvector only has to be perpendicular to
  $(1, <<p>>, <<q>>)$. Its last two entries are free. Setting each to 1 in turn, with the other 0,
  gives $(<<-p>>, 1, 0)$ and $(<<-q>>, 0, 1)$. Any other basis of their plane is right too.
