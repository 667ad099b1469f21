title: A design matrix by hand
tags: {outcomes: [U5-LO7], competencies: [P, R]}
points: 1
vary:
  t: rng.choice(7, 2, replace=False) - 3
  require: min(t) < 1
  Z: np.c_[t, t - 1, t + 1]
  A: np.c_[t ** 0, np.round(np.tanh(Z), 3)]
question: array
tolerance: 0.001
statement: |
  A network with a fixed hidden layer computes
  $$c_0 + c_1 \tanh(t) + c_2 \tanh(t - 1) + c_3 \tanh(t + 1).$$
  Give its design matrix for the two inputs $<<t[0]>>$ and $<<t[1]>>$, in that order. At 1, 2, 3 and
  4, tanh has the values 0.762, 0.964, 0.995 and 0.999.
answer: <<A>>
wrong:
  - answer: <<A[:, [0, 1, 3, 2]]>>
    why: The last two columns are swapped. The third column belongs to c₂, whose unit subtracts 1 from t.
  - answer: <<np.abs(A)>>
    why: The minus signs are missing. tanh is odd, so it is negative at a negative number.
  - answer: <<np.c_[t ** 0, A[:, 1], A[:, 1] - 1, A[:, 1] + 1]>>
    why: You shifted the output of tanh. The shift is applied to t, inside the function.
explanation: |
  Each input gives a row, and each coefficient a column. The column of $c_0$ is all ones. The other
  three hold tanh of $t$, $t - 1$ and $t + 1$, that is, of the entries of
  $$<<latex(Z)>>.$$
  Use $\tanh(0) = 0$ and $\tanh(-z) = -\tanh(z)$. No entry depends on $c$, so the outputs $Ac$ are
  linear in $c$ although they are not linear in $t$.
