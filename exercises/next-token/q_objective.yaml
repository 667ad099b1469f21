title: The objective
tags: {outcomes: [U5-LO2, U5-LO3], competencies: [C, M, R]}
points: 1
question: choice
statement: What does training try to make small?
options:
  a: {text: The sum of $-\log p$ over the tokens that really came next}
  b:
    text: The probability of the tokens that really came next
    why: A good model finds the real text likely. Mind the minus sign in the loss.
  c:
    text: The length of $\theta$
    why: Small weights alone would say nothing about the text.
  d:
    text: The learning rate
    why: That is a setting that we choose, not something that the steps work on.
answer: a
explanation: That sum is the loss L. It falls when the true next tokens become more probable.
