title: Vectors
order: [double, total, q_rank]
