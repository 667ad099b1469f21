title: Next token
introduction: |
  A language model gives each possible next token a score, turns the scores into probabilities,
  and is trained to make the token that really came next more probable. You will build that loss
  and lower it by gradient descent. Indices start at 0, and logarithms are natural.
order:
  - logits
  - softmax
  - next_token_loss
  - q_parameters
  - q_objective
  - q_why_optimization
  - logit_gradient
  - q_gradient_direction
  - gradient_step
  - q_learning_rate_symbol
  - gradient_descent
  - q_best_learning_rate
  - train_last_layer
