title: What one update changes
tags: {outcomes: [U5-LO7], competencies: [P, C, T]}
points: 1
question: array
statement: |
  By hand: every entry of the $2 \times 2$ matrix $W$ is $1$, and $g = (2, -4)$, $h = (3, 0)$ and
  $\alpha = 0.5$. What is $W - \alpha g h^T$? Notice which weights stay as they were.
answer: [[-2, 1], [7, 1]]
wrong:
  - {answer: [[4, 1], [-5, 1]], why: You added the step. Descent goes against the gradient.}
  - {answer: [[-2, 7], [1, 1]], why: 'Your step is transposed. Row i of it is g[i] times h.'}
  - {answer: [[-5, 1], [13, 1]], why: The learning rate has been left out.}
  - {answer: [[-2, -2], [-2, -2]], why: You used the inner product of g and h instead of the outer one.}
explanation: >
  Each row moves by −α g[i] times h. The second hidden unit is 0, so its column does not move.
