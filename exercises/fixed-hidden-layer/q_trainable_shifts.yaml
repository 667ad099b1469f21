title: If the shifts were trained too
tags: {outcomes: [U5-LO6, U5-LO7], competencies: [C, M, R]}
points: 1
question: choices
statement: Suppose that training may also move the three shifts. Which statements are then true?
options:
  a: {text: Some entries of $A$ depend on parameters that are being trained}
  b:
    text: One solve of the normal equations still finds all seven parameters
    why: The normal equations need A to be known before they can even be written down.
  c: {text: 'For any fixed shifts, the best $c$ still comes from linear least squares'}
  d:
    text: The loss no longer has a gradient
    why: tanh is smooth, so the chain rule still gives every partial derivative.
answer: [a, c]
explanation: >
  The shifts sit inside tanh, so A moves with them and the predictions are not linear in all seven
  parameters. Freeze the shifts anywhere, and the problem in c is linear again.
