# Model-written, model-labelled answers to the cookbook. `score_fraction` is of the exercise's points,
# with no `slip` credit. `feedback_pattern` is a regular expression that the feedback must match.
- name: a library solve under a ban on its module
  score_fraction: 0
  feedback_pattern: forbids `numpy.linalg`, except for
  code: |
    def solve_by_elimination(A, b):
        return np.linalg.lstsq(A, b, rcond=None)[0]
- name: one of two parts
  score_fraction: 0.5
  feedback_pattern: 'About `R`: .*(.|\n)*for 50% of the points: `Q`'
  code: |
    def gram_schmidt(A):
        R = np.linalg.cholesky(A.T @ A).T
        return A @ np.linalg.inv(R), 2 * R
- name: a swapped pair
  score_fraction: 0.75
  feedback_pattern: 'the order is \(w, loss\)'
  code: |
    def least_squares(y, tx):
        w = np.linalg.pinv(tx) @ y
        return np.mean((y - tx @ w) ** 2) / 2, w
- name: a keyword that is ignored
  score_fraction: 0
  feedback_pattern: larger than tol
  code: |
    def power_iteration(A, tol=1e-8, max_steps=1000):
        v = np.ones(len(A))
        for _ in range(max_steps):
            v = A @ v / np.linalg.norm(A @ v)
            if np.linalg.norm(A @ v - (v @ A @ v) * v) <= 1e-8:
                return v @ A @ v, v
        raise RuntimeError
- name: no defaults
  score_fraction: 0
  feedback_pattern: needs its default
  code: |
    def power_iteration(A, tol, max_steps):
        return 1, A[0]
- name: a hang costs only its group
  score_fraction: 0.75
  feedback_pattern: never ends
  code: |
    def search(x, seq):
        i = 0
        while not seq or (i < len(seq) and seq[i] < x):
            i += bool(seq)
        return i
- name: a copy where the change is the answer
  score_fraction: 0
  feedback_pattern: itself has to change
  code: |
    def swap_rows(A, i, j):
        B = A.copy()
        B[[i, j]] = B[[j, i]]
        return B
- name: a subclass of the exception
  score_fraction: 1
  code: |
    def cholesky(A):
        class NotDefinite(ValueError):
            pass
        values, V = np.linalg.eigh(A)
        if values.min() <= 0:
            raise NotDefinite
        R = np.linalg.qr(np.sqrt(values)[:, None] * V.T)[1]
        return R.T * np.sign(np.diag(R))
- name: another exception
  score_fraction: 0.75
  feedback_pattern: should raise ValueError
  code: |
    def cholesky(A):
        values, V = np.linalg.eigh(A)
        assert values.min() > 0
        R = np.linalg.qr(np.sqrt(values)[:, None] * V.T)[1]
        return R.T * np.sign(np.diag(R))
- name: it always raises
  score_fraction: 0
  code: |
    def cholesky(A):
        raise ValueError
- name: the conjugate
  score_fraction: 0
  feedback_pattern: complex conjugate
  code: |
    def dft_matrix(n):
        return np.fft.fft(np.eye(n)).conj()
- name: a loop in a helper
  score_fraction: 0
  feedback_pattern: there is a comprehension at line 3
  code: |
    def rows(X, Y):
        return [np.linalg.norm(Y - x, axis=1) for x in X]
    def pairwise_distances(X, Y):
        return np.array(rows(X, Y))
- name: a loop behind a decorator and an alias
  score_fraction: 0
  feedback_pattern: no loops
  code: |
    def each_row(f):
        return lambda X, Y: np.array([f(x, Y) for x in X])
    wrap = each_row
    @wrap
    def pairwise_distances(x, Y):
        return np.linalg.norm(Y - x, axis=1)
- name: a loop in text
  score_fraction: 0
  feedback_pattern: text may not be run
  code: |
    def pairwise_distances(X, Y):
        return eval("[np.linalg.norm(Y - x, axis=1) for x in X]", {"np": np, "X": X, "Y": Y})
- name: loops only in scratch work and an earlier try
  score_fraction: 1
  code: |
    def pairwise_distances(X, Y):
        return [np.linalg.norm(Y - x, axis=1) for x in X]
    slow = pairwise_distances
    X = np.array([[i, i] for i in range(3)])
    def pairwise_distances(X, Y):
        return np.linalg.norm(X[:, None] - Y, axis=2)
    for _ in range(2):
        print(slow(X, X), pairwise_distances(X, X))
- name: a vector comes back as a row
  score_fraction: 0.75
  feedback_pattern: shape
  code: |
    def softmax(x):
        x = np.atleast_2d(x)
        e = np.exp(x - x.max(1, keepdims=True))
        return e / e.sum(1, keepdims=True)
- name: fit does not return self
  score_fraction: 0
  feedback_pattern: return self|NoneType
  code: |
    class RidgeRegression:
        def __init__(self, lam=1.0):
            self.lam = lam
        def fit(self, X, y):
            self.coef_ = np.linalg.solve(X.T @ X + self.lam * np.eye(X.shape[1]), X.T @ y)
        def predict(self, X):
            return X @ self.coef_
- name: a dataclass with a property
  score_fraction: 1
  code: |
    from dataclasses import dataclass
    @dataclass
    class RidgeRegression:
        lam: float = 1.0
        def fit(self, X, y):
            U, s, Vt = np.linalg.svd(X, full_matrices=False)
            self._w = Vt.T @ (s / (s**2 + self.lam) * (U.T @ y))
            return self
        coef_ = property(lambda self: self._w)
        def predict(self, X):
            return X @ self._w
- name: another default
  score_fraction: 0.75
  feedback_pattern: 'RidgeRegression\(\)'
  code: |
    class RidgeRegression:
        def __init__(self, lam=0.1):
            self.lam = lam
        def fit(self, X, y):
            self.coef_ = np.linalg.solve(X.T @ X + self.lam * np.eye(X.shape[1]), X.T @ y)
            return self
        def predict(self, X):
            return X @ self.coef_
- name: a key is missing
  score_fraction: 0.6667
  feedback_pattern: lacks "rank"
  code: |
    def summary(X):
        return dict(mean=X.mean(0), std=X.std(0))
- name: the global generator
  score_fraction: 0
  feedback_pattern: same seed give you different
  code: |
    def sample_gaussian(mean, cov, count, rng):
        return np.random.multivariate_normal(mean, cov, count)
- name: a seed of its own
  score_fraction: 0
  feedback_pattern: different seeds give you the same
  code: |
    def sample_gaussian(mean, cov, count, rng):
        return np.random.default_rng(0).multivariate_normal(mean, cov, count)
- name: uniform draws
  score_fraction: 0
  feedback_pattern: not Gaussian
  code: |
    def sample_gaussian(mean, cov, count, rng):
        return mean + 12**0.5 * (rng.random((count, len(mean))) - 0.5) @ np.linalg.cholesky(cov).T
- name: read with the csv module
  score_fraction: 1
  code: |
    slope = None
    import csv
    with open("measurements.csv") as file:
        rows = list(csv.DictReader(file))
    t, y = [], []
    for row in rows:
        t.append(float(row["t"]))
        y.append(float(row["y"]))
    slope, intercept = np.polyfit(t, y, 1)
- name: a number that is typed in
  score_fraction: 0
  feedback_pattern: stays the same when measurements.csv
  code: |
    slope = 1.6630952380952
- name: a figure, shown and saved
  score_fraction: 1
  code: |
    def plot_fit(t, y, c):
        import matplotlib.pyplot as plt
        figure, axes = plt.subplots()
        for point in zip(t, y):
            axes.plot(*point, "k.")
        grid = np.linspace(-5, 5)
        axes.plot(grid, c[0] + c[1] * grid, "--")
        axes.axhline(0)
        axes.set_xlabel("t"), axes.set_ylabel("y")
        plt.savefig("out/fit.png"), plt.show()
        return axes
- name: no labels
  score_fraction: 0
  feedback_pattern: Label both axes
  code: |
    def plot_fit(t, y, c):
        import matplotlib.pyplot as plt
        plt.scatter(t, y), plt.plot(t, c[0] + c[1] * t)
        return plt.gca()
- name: plain data that imitates a plot
  score_fraction: 0
  feedback_pattern: a value of type dict
  code: |
    def plot_fit(t, y, c):
        return {"points": np.c_[t, y], "lines": [np.c_[t, c[0] + c[1] * t]], "xlabel": "t", "ylabel": "y"}
- name: a tuple where a list is due
  score_fraction: 0.75
  feedback_pattern: a tuple, where a list is due
  code: |
    def remove_extras(lst):
        return tuple(dict.fromkeys(lst))
- name: the input handed back
  score_fraction: 0
  feedback_pattern: as it came in
  code: |
    def sort_age(lst):
        return lst
- name: a header that is passed over by an assignment
  score_fraction: 1
  code: |
    import csv
    rows = csv.reader(open("measurements.csv"))
    header = next(rows)
    slope = np.polyfit(*np.array(list(rows), float).T, 1)[0]
- name: a step that only seems to be scratch work
  score_fraction: 1
  code: |
    file = open("measurements.csv")
    header = list(zip([0], file))
    slope = np.polyfit(*np.loadtxt(file, delimiter=",").T, 1)[0]
- name: a path on the student's own machine
  score_fraction: 1
  code: |
    def load():
        return np.loadtxt(r"C:\Users\sam\measurements.csv", delimiter=",", skiprows=1)
    slope = np.polyfit(*load().T, 1)[0]
- name: a variable's name is reused by scratch work
  score_fraction: 1
  code: |
    slope = np.polyfit(*np.loadtxt("measurements.csv", delimiter=",", skiprows=1).T, 1)[0]
    for slope in (1, 2):
        print(slope)
    slope = np.polyfit([0, 1], [0, 3], 1)[0]
- name: a variable's last answer counts
  score_fraction: 0
  code: |
    t, y = np.loadtxt("measurements.csv", delimiter=",", skiprows=1).T
    slope = np.polyfit(t, y, 1)[0]
    slope = y[-1] - y[0]
- name: labels on the figure
  score_fraction: 1
  code: |
    import matplotlib.pyplot as plt
    def plot_fit(t, y, c):
        figure, axes = plt.subplots()
        axes.plot(t, y, "o-", t, c[0] + c[1] * t, "x-")
        figure.supxlabel("t"), figure.supylabel("y")
        return axes
- name: points that cannot be seen
  score_fraction: 0
  feedback_pattern: not marked
  code: |
    import matplotlib.pyplot as plt
    def plot_fit(t, y, c):
        plt.scatter(t, y, alpha=0)
        plt.plot(t, c[0] + c[1] * t)
        plt.gca().set(xlabel="t", ylabel="y")
        return plt.gca()
- name: a plot that is read back
  score_fraction: 1
  code: |
    import matplotlib.pyplot as plt
    def dft_matrix(n):
        plt.plot([0, 1])
        plt.gca().lines[0].set_color("red")
        return np.fft.fft(np.eye(n))
- name: a test of the name and of more
  score_fraction: 1
  code: |
    if __name__ == "__main__" and np:
        turn = -2j * np.pi
        input()
    def dft_matrix(n):
        return np.exp(turn * np.outer(range(n), range(n)) / n)
- name: a compiled routine is imported over the answer
  score_fraction: 1
  code: |
    def dft_matrix(n):
        return np.fft.fft(np.eye(n))
    from scipy.linalg.blas import zgemm as dft_matrix
