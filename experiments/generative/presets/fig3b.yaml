# Figure 3b: the network-like model, from a standard 3-D Gaussian to a plane
model: generative
features: network
frequency: 2
latent: gaussian
target: gaussian
target_mean: [-0.3, -0.4, -0.5]
# Standard deviations 0.1875, 0.125 and 0 along rotated axes
target_covariance: [
  0.00634765625, -0.0048828125, 0.0109944631339821,
  -0.0048828125, 0.025390625, -0.00845727933383241,
  0.0109944631339821, -0.00845727933383241, 0.01904296875]
n: 128
n_test: 1024
p: [2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096]
ridge: [0.001, 0.1, 1]
trials: 200
