title: Two eigenvalues
tags: {outcomes: [U5-LO4], competencies: [P]}
points: 1
vary:
  m: [-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6, 7]
  legs: [[3, 4], [4, 3], [-3, 4], [4, -3], [-4, -3], [0, 2], [0, -3], [0, 4]]
  r: round(np.hypot(*legs))
  require: abs(m) != r
  S: '[[m + legs[0], legs[1]], [legs[1], m - legs[0]]]'
question: array
equivalence: order
statement: |
  Find both eigenvalues of
  $$S = <<latex(S)>>.$$
answer: [<<m - r>>, <<m + r>>]
wrong:
  - answer: <<np.diag(S)>>
    why: Those are the diagonal entries. The entries off the diagonal are not zero, so they move the eigenvalues.
  - answer: [<<-m - r>>, <<-m + r>>]
    why: Both signs are reversed. The eigenvalues have to add up to the trace.
explanation: |
  The trace is $<<2 * m>>$ and the determinant is $<<m * m - r * r>>$, so
  $$\det(S - \lambda I) = \lambda^2 <<-2 * m:+>>\lambda <<m * m - r * r:+>>.$$
  This is $(\lambda <<r - m:+>>)(\lambda <<-r - m:+>>)$, whose roots are the eigenvalues.
