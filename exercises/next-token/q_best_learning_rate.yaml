title: Judge the learning rates
tags: {outcomes: [U5-LO3], competencies: [C, J]}
points: 1
question: choices
statement: |
  Gradient descent ran four times from one starting point, on a loss whose minimum is 0.

  | Learning rate | Start | Step 1 | Step 2 | Step 3 |
  |---|---|---|---|---|
  | 0.01 | 8.00 | 7.37 | 6.79 | 6.26 |
  | 0.2 | 8.00 | 0.32 | 0.01 | 0.00 |
  | 0.45 | 8.00 | 5.12 | 3.28 | 2.10 |
  | 0.6 | 8.00 | 15.68 | 30.73 | 60.24 |

  Which statements do these losses support?
options:
  a:
    text: Among the rates that converge, a larger one is always faster
    why: Compare the two middle rows. A long step can overshoot the minimum.
  b: {text: The rate 0.01 makes steady but slow progress}
  c:
    text: The rate 0.6 only needs more steps
    why: Look at the ratio of each of its losses to the one before.
  d: {text: The rate 0.2 is the best of the four}
answer: [b, d]
explanation: >
  0.01 creeps, 0.2 lands near the minimum at once, 0.45 overshoots but still converges, and 0.6
  overshoots by more each time.
