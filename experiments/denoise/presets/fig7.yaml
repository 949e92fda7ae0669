# Figure 7: test data left outside the subspace, with its bounds
model: denoise
train: cifar10:train
test: [cifar10:test, stl10:train, svhn:train]
test_scale: 0.2
test_alpha: raw
n: 1050:10400:550
rank: [25, 50, 100, 150]
trials: 200
