title: Take one step
tags: {outcomes: [U5-LO3], competencies: [P]}
points: 2
signature: gradient_step(theta, gradient, alpha)
statement: |
  Return the parameters after one step of gradient descent from `theta`, with any learning rate
  $\alpha > 0$. `gradient` is the gradient of the loss at `theta`, and may be zero. Both are float
  arrays.
sizes: {n: [2, 8]}
inputs:
  theta: {shape: [n], about: the parameters}
  gradient: {shape: [n]}
  alpha: {scale: [0.01, 0.9], about: the learning rate}
returns: {shape: [n], about: the new parameters}
least_scale: 1
groups:
  - name: ordinary
    about: a learning rate below 1
    weight: 3
    practice: [{theta: [1, -2], gradient: [3, 4], alpha: 0.1}]
  - name: extremes
    about: a zero or large gradient, one parameter or many, or an extreme learning rate
    practice: [{theta: [2], gradient: [0], alpha: 5}]
    hidden:
      - {count: 1, gradient: {structure: zero}}
      - {count: 1, n: 1, alpha: {scale: [2, 50]}}
      - {count: 1, n: 20, gradient: {scale: [10, 30]}, alpha: {scale: [0.001, 0.002]}}
