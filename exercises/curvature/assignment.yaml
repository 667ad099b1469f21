title: Curvature
introduction: |
  Near a point, a smooth loss looks like a quadratic. Its gradient gives the slope in each
  direction, and the eigenvalues of its Hessian say whether it curves up, down or both ways.
  Every array in this assignment holds floats.
order:
  - directional_derivative
  - critical_point
  - quadratic_approximation
  - symmetric_eigen
  - classify_critical_point
