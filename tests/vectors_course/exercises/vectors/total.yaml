title: Add the entries
tags: {outcomes: [LO1]}
points: 4
signature: total(x)
statement: Return the sum of the entries of x.
inputs:
  x: {shape: [3], about: a vector}
returns: {about: the sum}
groups:
  - name: ordinary
    about: three entries
    practice: [{x: [1, 3, 5]}]
