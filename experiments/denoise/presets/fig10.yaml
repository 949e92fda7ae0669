# Figure 10: i.i.d. Gaussian training and test data
model: denoise
train: gaussian
gaussian_rank: 50
test: gaussian
test_scale: 0.1414213562373095 # a covariance of I/50
n: 500:6000:550
n_test: 5000
rank: 50
trials: 50
