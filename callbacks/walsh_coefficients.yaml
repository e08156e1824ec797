# Every Fourier-Walsh coefficient on x0, x1 and x2, after each epoch
coefficients:
  terms: [1, x0, x1, x2, x0*x1, x0*x2, x1*x2, x0*x1*x2]
  every_n_epochs: 1
