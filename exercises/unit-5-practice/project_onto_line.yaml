title: Project onto a line
tags: {outcomes: [U5-LO6], competencies: [P, T]}
points: 1
signature: project_onto_line(a, y)
statement: |
  Return the multiple of `a` that is closest to `y`. The vector `a` is not zero, and may have any length.
sizes: {n: [2, 6]}
inputs:
  a: {shape: [n], about: the direction of the line}
  y: {shape: [n]}
returns: {shape: [n], about: the projection}
least_scale: np.abs(y).max()
groups:
  - name: ordinary
    about: vectors of several lengths
    practice: [{a: [1, 2], y: [4, 3]}]
