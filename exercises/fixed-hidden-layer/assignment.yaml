title: Fixed hidden layer
introduction: |
  A tiny network has one input $t$, three hidden units and one output:

  $$N_c(t) = c_0 + c_1 \tanh(t) + c_2 \tanh(t - 1) + c_3 \tanh(t + 1).$$

  The hidden units are frozen, so training only has to choose the four numbers in $c$.
  You will turn that into a least-squares problem, solve it, and look at the fitted curve.
order:
  - design_matrix
  - fit_least_squares
  - predict
  - train
  - loss_gradient
  - q_fixed_entries
  - q_trained_vector
  - q_why_least_squares
  - q_trainable_shifts
  - rank_one_update
  - q_outer_shape
  - q_why_rank_one
  - q_updated_weights
  - fit_dependent_columns
  - shift_gradient
plot:
  title: The fit to the lesson's five points
  data: {t: [-2, -1, 0, 1, 2], y: [4, 1, 0, 1, 4]}
  curves:
    - predict(train(t, y), grid)
    - np.asarray(design_matrix(grid)) @ fit_least_squares(np.asarray(design_matrix(t)), y)
