title: A matrix from its diagonalisation
tags: {outcomes: [U5-LO4], competencies: [P, R]}
points: 1
vary:
  u: [[1, 1], [1, -1], [1, 2], [2, 1], [1, -2], [2, -1], [1, 3], [3, -1]]
  second: [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]
  k: [-2, -1, 1, 2]
  v: '[-u[1], u[0]]'
  n: u @ u
  first: second + k * n
  require: first != 0
  S: second * np.eye(2, dtype=int) + k * np.outer(u, u)
question: array
statement: |
  A symmetric matrix $S$ has the eigenvector $<<u>>$ with the eigenvalue $<<first>>$, and the
  eigenvector $<<v>>$ with the eigenvalue $<<second>>$. Find $S$.
answer: <<S>>
wrong:
  - answer: <<n * S>>
    why: In S = QΛQᵀ the columns of Q have length 1. Normalise the eigenvectors first.
  - answer: <<second * np.eye(2) + k * np.outer(v, v)>>
    why: Each eigenvalue is paired with the other one's eigenvector. Keep Q and Λ in the same order.
  - answer: <<np.diag([first, second])>>
    why: That is Λ, which is S seen in the basis of eigenvectors. Multiply out QΛQᵀ.
explanation: |
  Both eigenvectors have length $\sqrt{<<n>>}$. Normalised, they are the columns of $Q$:
  $$Q = \frac{1}{\sqrt{<<n>>}} <<latex(np.array([u, v]).T)>>, \qquad \Lambda = <<latex(np.diag([first, second]))>>.$$
  Then
  $$S = Q \Lambda Q^T = \frac{1}{<<n>>} <<latex(n * S)>>.$$
