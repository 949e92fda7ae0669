# Figure 1: train on CIFAR-10, test on CIFAR-10, STL-10 and SVHN projected onto the subspace
model: denoise
train: cifar10:train
test: [cifar10:test, stl10:train, svhn:train]
test_scale: 0.2
n: 1050:10400:550
rank: [25, 50, 100, 150]
trials: 200
