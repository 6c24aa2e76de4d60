// Counts, with the logarithm of the rate in the non-centred form.
data {
  int<lower=1> n;
  array[n] real x;
  array[n] int<lower=0> y;
}
parameters {
  real<lower=0> amplitude;
  real<lower=0> lengthscale;
  vector[n] eta;
}
transformed parameters {
  vector[n] f = cholesky_decompose(add_diag(gp_exp_quad_cov(x, amplitude, lengthscale), 1e-8)) * eta;
}
model {
  amplitude ~ normal(0, 2);
  lengthscale ~ inv_gamma(5, 5);
  eta ~ std_normal();
  y ~ poisson_log(f);
}
