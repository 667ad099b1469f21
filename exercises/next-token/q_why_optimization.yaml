title: Why this is optimization
tags: {outcomes: [U5-LO2, U5-LO3], competencies: [C, M, R]}
points: 1
question: choice
statement: A real language model is far more complicated than ours. Why is training it still an optimization problem?
options:
  a:
    text: Its loss is quadratic, so the normal equations apply
    why: Softmax and the logarithm make the loss far from quadratic.
  b:
    text: Every step of gradient descent is sure to lower the loss
    why: A step that is too long can raise the loss. That is about one method, not the problem.
  c:
    text: It tries out every possible text
    why: The text is given. Ask what is varied, and to what end.
  d: {text: It varies some numbers in order to make one number small}
answer: d
explanation: There are variables, θ, and an objective, L(θ). The model's size changes neither role.
