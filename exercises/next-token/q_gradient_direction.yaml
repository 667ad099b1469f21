title: Where the gradient points
tags: {outcomes: [U5-LO2, U5-LO3], competencies: [C, M, R]}
points: 1
question: choice
statement: The gradient $\nabla L(\theta_k)$ is not zero. Which way does it point?
options:
  a:
    text: Straight at the best parameters
    why: A gradient knows only the slope at one point, not where the minimum lies.
  b: {text: The way in which the loss rises fastest near $\theta_k$}
  c:
    text: The way in which the loss falls fastest near $\theta_k$
    why: Work out the sign of the directional derivative along the gradient itself.
  d:
    text: Along the level set through $\theta_k$
    why: Along a level set the loss does not change, so the directional derivative there is 0.
answer: b
explanation: Among unit vectors, the dot product with the gradient is largest along the gradient.
