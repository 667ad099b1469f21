title: Swap two rows in place
tags: {outcomes: [ALG]}
points: 2
signature: swap_rows(A, i, j)
statement: Swap the rows `i` and `j` of `A` itself, which may be one row. Return nothing.
sizes: {m: [3, 6], n: [2, 7]}
inputs:
  A: {shape: [m, n]}
  i: {dtype: int, range: [0, m - 1]}
  j: {dtype: int, value: "(i + rng.randint(1, m)) % m"}
changes:
  A: {shape: [m, n]}
groups:
  - name: ordinary
    about: two different rows
    weight: 3
    practice: [{A: [[1, 2], [3, 4], [5, 6]], i: 0, j: 2}]
    hidden:
      - {count: 4}
      - {count: 1, i: {value: m - 1}}
      - {count: 1, i: {value: 0}, j: {value: m - 1}}
  - name: same
    about: i equal to j
    hidden: [{j: {value: i}}]
