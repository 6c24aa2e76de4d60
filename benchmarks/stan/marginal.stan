// Normal noise, with the function integrated out.
data {
  int<lower=1> n;
  array[n] real x;
  vector[n] y;
}
transformed data {
  vector[n] zeros = rep_vector(0, n);
}
parameters {
  real<lower=0> amplitude;
  real<lower=0> lengthscale;
  real<lower=0> noise;
}
model {
  matrix[n, n] C = add_diag(gp_exp_quad_cov(x, amplitude, lengthscale), square(noise));
  amplitude ~ normal(0, 2);
  lengthscale ~ inv_gamma(5, 5);
  noise ~ normal(0, 1);
  y ~ multi_normal_cholesky(zeros, cholesky_decompose(C));
}
