title: Softmax of a vector, or of each row
tags: {outcomes: [FIT]}
points: 3
signature: softmax(x)
statement: |
  Return the softmax of a vector, or of each row of a matrix, in the shape of `x`. The entries may
  be large, and far apart.
sizes: {m: [2, 4], n: [m + 1, 7]}
inputs:
  x: {shape: [[n], [m, n]]}
may_change: true
forbid: [scipy.special.softmax, scipy.special.log_softmax]
groups:
  - name: ordinary
    about: small entries
    practice: [{x: [1, 2, 0]}, {x: [[1, 2, 0], [3, 3, -1]]}]
    hidden:
      - {x: {shape: [n]}}
      - {x: {shape: [m, n]}}
      - {count: 1, n: m, x: {shape: [m, n]}}
      - {count: 1, m: 1, x: {shape: [m, n]}}
      - {count: 1, n: 1, x: {shape: [m, n]}}
  - name: large
    about: entries that are large or far apart
    practice: [{x: [[1001, 1002], [-3, -1]]}, {x: [[0, 1000], [2, 1]]}]
    hidden:
      - {x: {shape: [n], value: "rng.rand(n) + rng.choice([750, 3000])"}}
      - {count: 1, x: {shape: [n], range: [748, 752]}}
      - {count: 1, x: {shape: [n], range: [-752, -748]}}
      - {x: {shape: [m, n], value: "rng.rand(m, n) + 3000 * rng.permutation(m)[:, None] - 4000"}}
      - {x: {shape: [n], value: "rng.rand(n) + rng.permutation([4000, 4000, *[-4000] * (n - 2)])"}}
      - {x: {shape: [m, n], value: "rng.rand(m, n) + 3000 * np.eye(n)[rng.randint(n, size=m)]"}}
