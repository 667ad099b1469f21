title: Classify a critical point
tags: {outcomes: [U5-LO1, U5-LO4, U5-LO5], competencies: [C, P]}
points: 4
signature: classify_critical_point(H)
statement: |
  `H` is the symmetric Hessian of a smooth function at a critical point. Return what the
  second-derivative test says: `"minimum"`, `"maximum"`, `"saddle"` or `"inconclusive"`.

  Eigenvalues of both signs mean a saddle, even beside an eigenvalue of zero. A singular `H` is
  always diagonal here, and no other eigenvalue is near zero, so round-off plays no part.
sizes: {n: [2, 5]}
inputs:
  H: {shape: [n, n], eigenvalues: "rng.uniform(0.5, 5, n)"}
returns: {labels: [minimum, maximum, saddle, inconclusive]}
groups:
  - name: invertible
    about: no zero eigenvalue
    practice:
      - {H: [[2, -1], [-1, 3]]}
      - {H: [[-2, 1], [1, -3]]}
      - {H: [[1, 3], [3, 2]]}
      - {H: [[-1, 0, 0], [0, -2, 0], [0, 0, 5]]}
      - {H: [[-1, 0, 0], [0, -2, 0], [0, 0, -3]]}
    hidden:
      - {count: 3}
      - {count: 1, n: 1}
      - {n: 3, H: {eigenvalues: "-rng.uniform(0.5, 5, n)"}}
      - {n: 4, H: {eigenvalues: "-rng.uniform(0.1, 5, n)"}}
      - {count: 1, n: 2, H: {eigenvalues: "[0.2, 0.7]"}}
      - {count: 1, n: 2, H: {eigenvalues: "[-0.3, 0.6]"}}
      - {count: 1, n: 3, H: {eigenvalues: "[-1, -0.5, 4]"}}
      - {count: 1, n: 4, H: {eigenvalues: "[-4, -3, 0.5, 1]"}}
      - {H: {value: "saddle_with_positive_entries(rng, n)"}}
      - {count: 1, H: {value: "-saddle_with_positive_entries(rng, n)"}}
      - {count: 1, n: 3, H: {eigenvalues: "[80, 2, -0.5]"}}
  - name: singular
    about: an eigenvalue of zero
    practice:
      - {H: [[2, 0], [0, 0]]}
      - {H: [[0, 0], [0, -1]]}
      - {H: [[1, 0, 0], [0, 0, 0], [0, 0, -2]]}
    hidden:
      - {H: {structure: diagonal, eigenvalues: "[0, *rng.uniform(0.5, 5, n - 1)]"}}
      - {H: {structure: diagonal, eigenvalues: "[0, *-rng.uniform(0.5, 5, n - 1)]"}}
      - {n: [3, 5], H: {structure: diagonal, eigenvalues: "[0, -1, *rng.uniform(0.5, 5, n - 2)]"}}
      - {count: 1, H: {structure: zero}}
