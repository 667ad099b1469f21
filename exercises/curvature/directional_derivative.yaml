title: The slope in a direction
tags: {outcomes: [U5-LO2], competencies: [P, C]}
points: 2
signature: directional_derivative(gradient, v)
statement: |
  A function has this gradient at some point. Return its rate of change there, per unit of length,
  in the direction of `v`. The vector `v` is not zero, but may have any length.
sizes: {n: [2, 6]}
inputs:
  gradient: {shape: [n]}
  v: {shape: [n], about: the direction}
returns: {about: the rate of change}
least_scale: np.linalg.norm(gradient)
groups:
  - name: ordinary
    about: directions uphill and downhill
    weight: 3
    practice: [{gradient: [1, -2], v: [3, 4]}, {gradient: [2, 1, 0], v: [1, 2, -2]}]
    hidden: [{count: 3}, {count: 1, v: {value: "rng.uniform(-0.3, 0.3, n) * gradient - gradient"}}]
  - name: extremes
    about: a very short or very long v, a zero gradient, or one or many variables
    practice: [{gradient: [3], v: [-0.001]}, {gradient: [0, 0], v: [1, 1]}]
    hidden:
      - {count: 1, v: {scale: [0.001, 0.002]}}
      - {count: 1, n: 1, v: {scale: [10, 30]}}
      - {count: 1, gradient: {structure: zero}}
      - {count: 1, n: 20}
