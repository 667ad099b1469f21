title: An eigenvector
tags: {outcomes: [U5-LO4], competencies: [P]}
points: 1
vary:
  p: [1, 2, 3, 4, 5]
  q: [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]
  value: [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]
  k: [-1, 1]
  require: np.gcd(p, q) == 1 and p != abs(q)
  R: k * np.outer([-q, p], [-q, p])
question: array
equivalence: scale
statement: |
  One eigenvalue of this matrix is $<<value>>$. Give an eigenvector for it.
  $$S = <<latex(R + value * np.eye(2))>>$$
answer: [<<p>>, <<q>>]
wrong:
  - answer: [<<-q>>, <<p>>]
    why: That is an eigenvector for the other eigenvalue. The one you need is perpendicular to the rows of S − λI.
  - answer: [<<p>>, <<-q>>]
    why: One sign is reversed. Multiply your vector by S − λI, which has to give zero.
  - answer: [<<q>>, <<p>>]
    why: The entries are swapped. Multiply your vector by S − λI, which has to give zero.
explanation: |
  Subtract $\lambda = <<value>>$ along the diagonal:
  $$S - \lambda I = <<latex(R)>>.$$
  Both rows are multiples of $(<<-q>>, <<p>>)$, so the matrix sends the perpendicular vector
  $(<<p>>, <<q>>)$ to zero. Every nonzero multiple of that is an eigenvector too.
