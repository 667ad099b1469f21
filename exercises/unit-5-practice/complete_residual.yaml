title: The rest of the residual
tags: {outcomes: [U5-LO6], competencies: [C, P]}
points: 1
vary:
  t: np.sort(rng.choice(8, 3, replace=False)) - 3
  k: [-3, -2, -1, 1, 2, 3]
  r: k * np.array([t[2] - t[1], t[0] - t[2], t[1] - t[0]])
question: array
statement: |
  The vector $Ac$ is the projection of $y$ onto the column space of
  $$A = <<latex(np.c_[t ** 0, t])>>.$$
  The residual $r = y - Ac$ has the first entry $<<r[0]>>$. Find its second and third entries.
answer: <<r[1:]>>
wrong:
  - answer: [0, 0]
    why: Aᵀr = 0 does not mean that r is zero. It gives two equations for the two missing entries.
  - answer: <<-r[1:]>>
    why: Both signs are reversed. All three entries of r have to add up to zero.
explanation: |
  A projection leaves a residual that is perpendicular to each column, so
  $$<<r[0]>> + r_2 + r_3 = 0,$$
  $$<<t>> \cdot (<<r[0]>>, r_2, r_3) = 0.$$
  The first equation gives $r_2 = <<-r[0]>> - r_3$. With that, the second becomes
  $<<t[2] - t[1] if t[2] - t[1] > 1 else ''>> r_3 = <<(t[1] - t[0]) * r[0]>>$. So $r_3 = <<r[2]>>$ and $r_2 = <<r[1]>>$.
