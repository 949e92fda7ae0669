# Figure 1b: the scalar model, between uniform laws
model: generative
features: scalar
frequency: 4
latent: uniform
target: uniform
n: 64
n_test: 256
p: [2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096]
ridge: [0.001, 0.1, 1]
trials: 200
