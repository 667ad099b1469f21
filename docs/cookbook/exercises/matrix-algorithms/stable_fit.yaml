title: Fit without squaring the condition number
tags: {outcomes: [ALG, FIT]}
points: 3
signature: stable_fit(A, y)
statement: |
  Return the $c$ that minimises $\|Ac - y\|$. The condition number of $A$ may be as large as $10^7$.
sizes: {n: [3, 5], m: [n + 2, 12]}
inputs:
  A: {shape: [m, n], condition: [2, 50]}
  y: {shape: [m]}
returns: {shape: [n]}
groups:
  - name: ordinary
    about: a well-conditioned matrix
    hidden: [{count: 3}, {count: 1, m: 20, n: 8}]
  - name: ill-conditioned
    about: a condition number of up to 10,000,000
    weight: 2
    hidden:
      - {count: 3, A: {condition: [8e5, 1e6]}, y: {value: "A @ rng.uniform(1, 3, n)"}}
      - {count: 6, A: {condition: [5e6, 1e7]}, y: {value: "A @ rng.uniform(1, 3, n)"}}
