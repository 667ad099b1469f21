title: The parameters
tags: {outcomes: [U5-LO2, U5-LO3], competencies: [C, M, R]}
points: 1
question: choice
statement: |
  A language model is trained by repeating $\theta_{k+1} = \theta_k - \alpha \nabla L(\theta_k)$,
  where $L$ is the next-token loss of a text. What does $\theta$ stand for?
options:
  a:
    text: The tokens of the text
    why: The text is the data. It is the same before and after every step.
  b:
    text: The probabilities of the next tokens
    why: Those are the model's outputs. They move only because something inside the model does.
  c: {text: "All the model's weights and biases"}
  d:
    text: The number of steps taken so far
    why: The subscript k counts the steps.
answer: c
explanation: θ gathers every adjustable number in the model into one long vector.
