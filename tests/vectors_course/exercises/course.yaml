format: 1
title: Sample course
seed: 7
outcomes:
  LO1: Compute with vectors.
  LO2: Reason about matrices.
credit: {slip: 0}
