title: Run gradient descent
tags: {outcomes: [U5-LO3], competencies: [P, T]}
points: 4
signature: gradient_descent(grad, x0, alpha, steps)
statement: |
  `grad` is a function: given a point as a 1-D array, it returns the gradient there. Start from the
  float array `x0` and take exactly `steps` steps, which may be 0. Return all the iterates as the
  rows of one array, with `x0` first.

  Do not stop early or change the learning rate, even when the iterates settle down or blow up.
sizes: {n: [2, 4]}
inputs:
  a: {shape: [n], range: [0.5, 2]}
  grad: {function: "lambda x: a * x + np.sin(x.sum())", about: the gradient of the loss}
  x0: {shape: [n], about: the starting point}
  alpha: {range: [0.05, 0.3], about: the learning rate}
  steps: {dtype: int, range: [3, 12]}
returns: {shape: [steps + 1, n], about: the iterates}
groups:
  - name: ordinary
    about: a few steps that go downhill
    weight: 3
    practice: [{a: [1, 2], x0: [2, -1], alpha: 0.1, steps: 3}]
    hidden: [{count: 2}, {count: 1, steps: {value: n - 1}}]
  - name: extremes
    about: no steps or many, one variable, or too large a learning rate
    practice:
      - {a: [1, 2], x0: [2, -1], alpha: 0.1, steps: 0}
      - {a: [1], x0: [1], alpha: 3, steps: 2}
      - {a: [1], x0: [0], alpha: 0.5, steps: 2}
    hidden:
      - {count: 1, steps: {value: 0}}
      - {count: 1, n: 1, steps: {value: 100}, alpha: {value: 0.3}}
      - {count: 1, alpha: {range: [5, 6]}, steps: {value: 12}}
