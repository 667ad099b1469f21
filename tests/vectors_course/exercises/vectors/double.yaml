title: Double a vector
tags: {outcomes: [LO1]}
points: 4
signature: double(x)
statement: Return twice x.
inputs:
  x: {shape: [3], about: a vector}
returns: {shape: [3]}
groups:
  - name: ordinary
    about: three entries
    practice: [{x: [1, 3, 5]}]
