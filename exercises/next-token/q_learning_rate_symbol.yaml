title: The learning rate
tags: {outcomes: [U5-LO2, U5-LO3], competencies: [C, M, R]}
points: 1
question: choice
statement: In $\theta_{k+1} = \theta_k - \alpha \nabla L(\theta_k)$, which part is the learning rate?
options:
  a:
    text: $k$
    why: That only counts the steps.
  b:
    text: $\nabla L(\theta_k)$
    why: That is a vector that the loss dictates. A rate is one number that we choose.
  c: {text: $\alpha$}
  d:
    text: $\theta_{k+1} - \theta_k$
    why: That is the whole step, which has a direction as well as a size.
answer: c
explanation: α scales the gradient, and so sets how far each step goes.
