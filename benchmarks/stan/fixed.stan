// The first worked example: known hyperparameters, the function in the non-centred form.
data {
  int<lower=1> n;
  int<lower=n> all;
  array[all] real x;  // the n measured inputs, then the grid
  vector[n] y;
}
transformed data {
  matrix[all, all] L = cholesky_decompose(add_diag(gp_exp_quad_cov(x, 1.0, 2.0), 1e-6));
}
parameters {
  vector[all] eta;
}
model {
  eta ~ std_normal();
  y ~ normal(L[1:n, 1:n] * eta[1:n], 0.2);
}
generated quantities {
  vector[all] f = L * eta;
}
