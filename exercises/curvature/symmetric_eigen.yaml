title: Diagonalise a symmetric matrix
tags: {outcomes: [U5-LO4], competencies: [P, T]}
points: 4
signature: symmetric_eigen(H)
statement: |
  Return `(values, vectors)` for the symmetric matrix `H`. Column $j$ of `vectors` is an
  eigenvector for `values[j]`, and the columns are orthonormal, even where an eigenvalue is
  repeated. Any order and any signs will do, and so will a library function.
sizes: {n: [3, 6]}
inputs:
  H: {shape: [n, n], eigenvalues: "rng.permutation(np.linspace(-4, 5, n)) + rng.uniform(0, 0.5, n)"}
returns:
  - {name: values, shape: [n], about: the eigenvalues}
  - {name: vectors, shape: [n, n], about: 'the eigenvectors, as columns'}
least_scale: 1
compare:
  - value: np.sort(values)
    says: Your values are not the eigenvalues of H, each as often as it is repeated.
  - value: vectors.T @ vectors
    says: Your columns are not orthonormal. Each needs length 1 and a right angle to all the others.
  - value: (vectors * values) @ vectors.T
    says: >
      The eigenvalues are right, but column j is not an eigenvector for values[j]. If you reorder
      the values, the columns have to move with them.
groups:
  - name: distinct
    about: distinct eigenvalues
    practice: [{H: [[2, 1, 0], [1, -3, 2], [0, 2, 1]]}]
    hidden:
      - {count: 3}
      - {count: 1, n: 2}
      - {count: 1, n: 1}
      - {count: 1, n: 8}
  - name: repeated
    about: repeated or zero eigenvalues
    practice: [{H: [[3, 2, 4], [2, 0, 2], [4, 2, 3]]}]
    hidden:
      - {count: 3, n: [5, 7], H: {eigenvalues: "[2] * (n - 2) + [-1, 0]"}}
      - {count: 1, H: {structure: diagonal, eigenvalues: "[3] * (n - 1) + [0]"}}
