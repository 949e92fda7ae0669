# Training error falls to zero while the risk at the best ridge keeps falling
model: generative
features: network
frequency: 0.5
latent: gaussian
target: uniform
target_mean: [0, 0, 0, 0, 0, 0]
n: 64
n_test: 256
p: [4, 8, 16, 32, 48, 64, 96, 128, 256, 512, 1024, 2048, 4096]
ridge: [0, 0.001, 0.01, 0.03, 0.1, 0.3, 1, 3]
trials: 200
