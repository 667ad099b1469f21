title: Fit with dependent columns
tags: {outcomes: [U5-LO6], competencies: [C, T], tier: Extension}
points: 2
signature: fit_dependent_columns(A, y)
statement: |
  Now the columns of `A` may be dependent: a column may be zero or a combination of others, and
  there may be more columns than rows. Many vectors $c$ then make $\|Ac - y\|$ smallest, and they
  all give the same $Ac$. Return any one of them.
sizes: {n: [3, 5], m: [n + 1, 9], k: n - 1}
inputs:
  B: {shape: [m, k], condition: [1, 10]}
  A: {shape: [m, n], value: "np.insert(B, rng.randint(n), 0, axis=1)"}
  y: {shape: [m]}
returns: {shape: [n], about: any best c}
least_scale: 1
compare:
  - value: A @ answer
    says: >
      Your Ac is not the projection of y onto the column space: the residual is not orthogonal to
      the columns, so some other c fits better.
groups:
  - name: tall
    about: a tall matrix with a zero column and other dependent columns
    practice:
      - B: [[1, 2], [1, 2], [3, 6], [0, 0]]
        A: [[1, 0, 2], [1, 0, 2], [3, 0, 6], [0, 0, 0]]
        y: [1, 2, 4, 1]
      - {B: [[1, 0], [1, 1], [1, 3]], A: [[0, 1, 0], [0, 1, 1], [0, 1, 3]], y: [2, 1, -4]}
    hidden:
      - {count: 1}
      - {B: {value: "with_multiple(rng, m, k)"}}
  - name: wide
    about: more columns than rows, or no nonzero column at all
    practice: [{B: [[1, 2], [0, 1]], A: [[1, 0, 2], [0, 0, 1]], y: [3, 1]}]
    hidden:
      - {count: 1, m: [2, n - 1]}
      - {count: 1, m: [1, n - 1], B: {value: "with_multiple(rng, m, k)"}}
      - {count: 1, B: {structure: zero}}
