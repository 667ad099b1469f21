title: The shape of the gradient
tags: {outcomes: [U5-LO7], competencies: [P, C, T]}
points: 1
question: shape
statement: A last layer turns a hidden vector $h$ with 7 entries into 3 scores, so $g$ has 3 entries. What is the shape of $g h^T$?
answer: [3, 7]
wrong:
  - {answer: [7, 3], why: That is the shape of h gᵀ. The left factor decides the number of rows.}
  - {answer: [1, 1], why: 'A row times a column is one number, but here a column comes first.'}
  - {answer: [3, 3], why: That is the shape of g gᵀ. The gradient needs an entry for every weight.}
  - {answer: [7, 7], why: That is the shape of h hᵀ. The gradient needs an entry for every weight.}
explanation: A 3 × 1 column times a 1 × 7 row is 3 × 7, which is also the shape of W.
