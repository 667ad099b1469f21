title: Why the rank is one
tags: {outcomes: [U5-LO7], competencies: [P, C, T]}
points: 1
question: choice
statement: Neither $g$ nor $h$ is zero. Why does $g h^T$ have rank one?
options:
  a: {text: Each of its columns is a multiple of $g$}
  b:
    text: It has just one nonzero entry
    why: Try g = (1, 2) and h = (3, 4). Rank counts independent columns, not entries.
  c:
    text: It is a single number
    why: That is the inner product gᵀh. Here the transpose is on the second factor.
  d:
    text: $g$ and $h$ are parallel
    why: They need not even have the same number of entries.
answer: a
explanation: Column j is h[j] times g, so the column space is the line through g.
