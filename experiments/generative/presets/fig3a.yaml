# Figure 3a: the network-like model, from a 2-D Gaussian to a line
model: generative
features: network
frequency: 2
latent: gaussian
latent_mean: [0.5, 0.5]
latent_covariance: [0.0256, 0.0064]
target: gaussian
target_mean: [-0.5, -0.5]
target_covariance: [0.0128, -0.0128, -0.0128, 0.0128]
n: 64
n_test: 256
p: [2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096]
ridge: [0.001, 0.1, 1]
trials: 200
