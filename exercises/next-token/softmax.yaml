title: Turn scores into probabilities
tags: {outcomes: [U5-LO3], competencies: [P, T]}
points: 4
signature: softmax(scores)
statement: |
  Return the probabilities $p_i = e^{s_i} / \sum_j e^{s_j}$ for a float array of scores $s$.

  The scores may be thousands apart, and $e^{1000}$ overflows. Adding one number to every score
  leaves the probabilities as they are, so choose that number well.
sizes: {m: [3, 9]}
inputs:
  scores: {shape: [m], range: [-4, 4]}
returns: {shape: [m], about: the probabilities}
forbid: [scipy.special.softmax, scipy.special.log_softmax]
groups:
  - name: ordinary
    about: small scores
    weight: 2
    practice: [{scores: [1, -0.5, 2]}]
    hidden:
      - {count: 3}
      - {count: 1, m: 1}
      - {count: 1, scores: {structure: repeats}}
      - {count: 1, m: 20}
  - name: large
    about: scores that are close together but far from zero
    practice: [{scores: [1000, 1001]}, {scores: [-2001, -2000]}]
    hidden:
      - {count: 1, scores: {range: [3000, 3005]}}
      - {count: 1, scores: {range: [-3005, -3000]}}
      - {count: 1, scores: {range: [711, 715]}}
      - {count: 1, scores: {range: [-752, -748]}}
  - name: spread
    about: scores that are thousands apart
    practice: [{scores: [3000, -3000, 2999, -2000]}, {scores: [-3000, 2, 1]}]
    hidden:
      - {m: 6, scores: {value: "rng.permutation([4000, 4000, -4000, -3000, 0, -900]) + rng.rand(m)"}}
      - {count: 1, m: 4, scores: {value: "rng.permutation([0, 1, -5000, -2000]) + rng.rand(m)"}}
