# Figure 3: linear regression on noisy inputs
model: denoise
task: regression
train: cifar10:train
test: [cifar10:test, stl10:train, svhn:train]
test_scale: 0.2
n: 1050:10400:550
rank: [25, 50, 100, 150]
trials: 200
