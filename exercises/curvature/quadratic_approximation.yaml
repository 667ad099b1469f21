title: The quadratic approximation
tags: {outcomes: [U5-LO5], competencies: [P, R]}
points: 2
signature: quadratic_approximation(value, gradient, H, step)
statement: |
  At a point $a$, a function has this value, this gradient and the symmetric Hessian `H`. Return
  the second-order Taylor estimate of the function at $a$ + `step`.
sizes: {n: [2, 5]}
inputs:
  value: {range: [-5, 5]}
  gradient: {shape: [n]}
  H: {shape: [n, n], structure: symmetric}
  step: {shape: [n], range: [-2, 2]}
returns: {about: the estimate}
least_scale: 1
groups:
  - name: ordinary
    about: two or more variables
    weight: 3
    practice:
      - {value: 3, gradient: [1, -2], H: [[2, 1], [1, 4]], step: [0.5, 2]}
      - {value: -1, gradient: [3, 1], H: [[-2, 3], [3, 1]], step: [1, -0.5]}
  - name: extremes
    about: a zero or long step, a zero gradient, or one or many variables
    practice: [{value: 1, gradient: [0], H: [[-4]], step: [3]}]
    hidden:
      - {count: 1, step: {structure: zero}}
      - {count: 1, gradient: {structure: zero}}
      - {count: 1, n: 1}
      - {count: 1, n: 8, step: {range: [-20, 20]}}
