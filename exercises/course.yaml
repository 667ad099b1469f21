format: 1
title: Linear algebra and optimization, Unit 5
# Later editions of the book give LO1 to LO5 other meanings.
edition: MATH 345 textbook, June 2026
# This seed is public. `grader init` gives your own course a secret one.
seed: bundled-course
packages: [numpy, scipy, matplotlib]
outcomes:
  U5-LO1: Locate critical points and say what kind each is
  U5-LO2: Work out a directional derivative, and read the steepest way up and down from a gradient
  U5-LO3: Carry out gradient descent and judge a learning rate from its iterates or losses
  U5-LO4: Find eigenvalues and eigenvectors, and diagonalise a symmetric matrix
  U5-LO5: Read the local shape of a loss from its quadratic approximation and Hessian
  U5-LO6: Get the normal equations from a zero gradient, and tie them to projection
  U5-LO7: Turn a fixed hidden layer into a design matrix and a least-squares fit, and read the result
competencies:
  P: Procedure
  C: Concept
  R: Moving between representations
  M: Modelling
  J: Justification
  T: Technology and reading code
