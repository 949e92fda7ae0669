# Training error falls to zero while the risk at the best ridge keeps falling
model: generative
features: network
frequency: 12
latent: uniform
target: gaussian
target_mean: [0.5, 0.5]
target_covariance: 0.04
n: 64
n_test: 256
p: [4, 8, 16, 32, 48, 64, 96, 128, 256, 512, 1024, 2048, 4096]
ridge: [0, 0.001, 0.003, 0.01, 0.03, 0.1, 1]
trials: 200
