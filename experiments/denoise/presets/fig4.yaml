# Figure 4: i.i.d. test data from an anisotropic Gaussian
model: denoise
train: cifar10:train
test: gaussian
gaussian_decay: 1
n: 1050:10400:550
rank: [25, 50, 100, 150]
trials: 200
