# Model-written wrong answers, made apart from the lists of known mistakes, with model-labelled
# causes. `says` is a pattern that the feedback must hold.
- cause: the first column is t, not ones
  says: 'first column .* is wrong'
  code: |
    def design_matrix(t):
        return np.column_stack([t, np.tanh(t), np.tanh(t - 1), np.tanh(t + 1)])
- cause: the loop stops one row short
  says: 'Only the last row is wrong'
  code: |
    def design_matrix(t):
        A = np.zeros((len(t), 4))
        for i in range(len(t) - 1):
            A[i] = [1, np.tanh(t[i]), np.tanh(t[i] - 1), np.tanh(t[i] + 1)]
        return A
- cause: the ones come last
  says: 'columns are right but in another order'
  code: |
    def design_matrix(t):
        return np.c_[np.tanh(t), np.tanh(t - 1), np.tanh(t + 1), np.ones(len(t))]
- cause: five rows are hard-coded
  says: 'has size 5'
  code: |
    def design_matrix(t):
        return np.column_stack([np.ones(5), np.tanh(t), np.tanh(t - 1), np.tanh(t + 1)])
- cause: t is sorted first
  says: 'rows are right but in another order'
  code: |
    def design_matrix(t):
        t = np.sort(t)
        return np.column_stack([t * 0 + 1, np.tanh(t), np.tanh(t - 1), np.tanh(t + 1)])
- cause: the inverse is left out
  says: 'the inverse, or the solve, is missing'
  code: |
    def fit_least_squares(A, y):
        return (A.T @ A) @ (A.T @ y)
- cause: returns the fitted values
  says: 'fitted values'
  code: |
    def fit_least_squares(A, y):
        Q, R = np.linalg.qr(A)
        return Q @ Q.T @ y
- cause: a ridge term is added
  says: 'not orthogonal to the columns'
  code: |
    def fit_least_squares(A, y):
        return np.linalg.solve(A.T @ A + 1e-3 * np.eye(A.shape[1]), A.T @ y)
- cause: divides entry by entry
  says: 'an array of shape \(2, 2\), where a vector'
  code: |
    def fit_least_squares(A, y):
        return (A.T @ y) / (A.T @ A)
- cause: alpha scales W too
  says: 'alpha multiplies W as well'
  code: |
    def rank_one_update(W, g, h, alpha):
        return alpha * (W - np.outer(g, h))
- cause: divides by alpha
  says: 'division stands in for a multiplication'
  code: |
    def rank_one_update(W, g, h, alpha):
        return W - np.outer(g, h) / alpha
- cause: returns the step alone
  says: 'ignores `W`'
  code: |
    def rank_one_update(W, g, h, alpha):
        return -alpha * g[:, None] * h[None, :]
- cause: the bias is left out
  says: 'constant term'
  code: |
    def predict(c, t):
        return c[1] * np.tanh(t) + c[2] * np.tanh(t - 1) + c[3] * np.tanh(t + 1)
- cause: multiplies entry by entry
  says: 'never summed'
  code: |
    def predict(c, t):
        return design_matrix(t) * c
- cause: returns all that lstsq gives
  says: 'first item, \[0\], is the right answer'
  code: |
    def train(t, y):
        return np.linalg.lstsq(design_matrix(t), y, rcond=None)
- cause: fits t squared, not y
  says: 'ignores `y`'
  code: |
    def train(t, y):
        return fit_least_squares(design_matrix(t), t**2.0)
- cause: takes the mean loss
  says: 'divided by `len\(A\)`'
  code: |
    def loss_gradient(A, c, y):
        return 2 * A.T @ (A @ c - y) / len(y)
- cause: y is left out
  says: 'ignores `y`'
  code: |
    def loss_gradient(A, c, y):
        return 2 * A.T @ A @ c
- cause: returns the loss
  says: 'the loss itself'
  code: |
    def loss_gradient(A, c, y):
        return np.linalg.norm(A @ c - y) ** 2
- cause: the chain rule's minus is lost
  says: 'wrong sign'
  code: |
    def shift_gradient(c, shifts, t, y):
        Z = np.tanh(t[:, None] - shifts)
        r = c[0] + Z @ c[1:] - y
        return 2 * c[1:] * (r @ (1 - Z**2))
- cause: inverts a singular matrix
  says: 'its columns are dependent'
  code: |
    def fit_dependent_columns(A, y):
        return np.linalg.inv(A.T @ A) @ A.T @ y
- cause: the bias is subtracted
  says: 'wrong sign on `b`'
  code: |
    def logits(W, h, b):
        return W.dot(h) - b
- cause: divides by the largest, not the sum
  says: 'do not sum to 1'
  code: |
    def softmax(scores):
        e = np.exp(scores - scores.max())
        return e / e.max()
- cause: returns log-probabilities
  says: 'logarithm of the right answer'
  code: |
    def softmax(scores):
        z = scores - scores.max()
        return z - np.log(np.exp(z).sum())
- cause: subtracts the first score
  says: 'overflow in an exponential'
  code: |
    def softmax(scores):
        e = np.exp(scores - scores[0])
        return e / e.sum()
- cause: uses base-2 logarithms
  says: '1.443 times'
  code: |
    def next_token_loss(scores, tokens):
        z = scores - scores.max(1, keepdims=True)
        lp = z - np.log(np.exp(z).sum(1, keepdims=True))
        return -sum(lp[i, k] for i, k in enumerate(tokens[1:])) / np.log(2)
- cause: the loop overwrites the sum
  says: 'loop overwrite the sum'
  code: |
    def next_token_loss(scores, tokens):
        loss = 0
        for i in range(len(scores)):
            z = scores[i] - scores[i].max()
            loss = np.log(np.exp(z).sum()) - z[tokens[i + 1]]
        return loss
- cause: subtracts 1 from every entry
  says: 'subtract 1 from every entry'
  code: |
    def logit_gradient(scores, target):
        return softmax(scores) - 1
- cause: counts the target from 1
  says: 'off by one'
  code: |
    def logit_gradient(scores, target):
        p = softmax(scores)
        p[target - 1] -= 1
        return p
- cause: normalises the gradient
  says: 'normalise the gradient'
  code: |
    def gradient_step(theta, gradient, alpha):
        return theta - alpha * gradient / np.linalg.norm(gradient)
- cause: the gradient is taken at x0 every time
  says: 'gradient at x0 for every step'
  code: |
    def gradient_descent(grad, x0, alpha, steps):
        xs = [x0]
        for _ in range(steps):
            xs.append(xs[-1] - alpha * grad(x0))
        return np.array(xs)
- cause: grad is never called
  says: 'call it'
  code: |
    def gradient_descent(grad, x0, alpha, steps):
        xs = [x0]
        for _ in range(steps):
            xs.append(xs[-1] - alpha * grad)
        return xs
- cause: one step too many
  says: 'one row too many'
  code: |
    def gradient_descent(grad, x0, alpha, steps):
        xs = [x0]
        while len(xs) <= steps + 1:
            xs.append(xs[-1] - alpha * grad(xs[-1]))
        return np.vstack(xs)
- cause: returns inside the loop
  says: '`return` inside the loop'
  code: |
    def train_last_layer(W, H, targets, alpha):
        for h, k in zip(H, targets):
            g = softmax(W @ h)
            g[k] -= 1
            W = W - alpha * np.outer(g, h)
            return W
- cause: normalises both vectors
  says: 'normalise the gradient too'
  code: |
    def directional_derivative(gradient, v):
        return gradient @ v / np.linalg.norm(v) / np.linalg.norm(gradient)
- cause: multiplies by H, not its inverse
  says: 'inverse is missing'
  code: |
    def critical_point(H, b):
        return -H @ b
- cause: differentiates as if there were no half
  says: 'half the right one'
  code: |
    def critical_point(H, b):
        return np.linalg.solve(2 * H, -b)
- cause: the linear term is left out
  says: 'linear term is missing'
  code: |
    def quadratic_approximation(value, gradient, H, step):
        return value + 0.5 * step @ H @ step
- cause: returns the values as a diagonal matrix
  says: 'a diagonal matrix'
  code: |
    def symmetric_eigen(H):
        w, V = np.linalg.eigh(H)
        return np.diag(w), V
- cause: says min and max
  says: 'not one of the labels'
  code: |
    def classify_critical_point(H):
        w = np.linalg.eigvalsh(H)
        if w.min() < 0 < w.max():
            return 'saddle'
        return 'min' if w.min() > 0 else 'max' if w.max() < 0 else 'inconclusive'
