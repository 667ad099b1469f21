title: The rank of an outer product
tags: {outcomes: [LO2]}
points: 2
statement: What is the rank of the outer product of two vectors?
question: choice
options:
  a: {text: At most one}
  b: {text: Exactly one, why: One of the vectors may be zero.}
  c: {text: Two, why: Every column is a multiple of one vector.}
answer: a
explanation: Every column is a multiple of the first vector, which may be zero.
