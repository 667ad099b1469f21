title: Build the Fourier matrix
tags: {outcomes: [ALG]}
points: 2
signature: dft_matrix(n)
statement: Return the matrix with entries $e^{-2\pi i jk/n}$, for $j$ and $k$ from 0 to $n - 1$.
inputs:
  n: {dtype: int, range: [3, 9]}
returns: {shape: [n, n], about: complex numbers}
groups:
  - name: ordinary
    about: any size
    practice: [{n: 4}]
    hidden: [{count: 2}, {count: 1, n: 1}, {count: 1, n: 2}, {count: 1, n: {range: [16, 20]}}]
