# Figure 8: full-rank training data
model: denoise
train: cifar10:train
test: [cifar10:test, stl10:train, svhn:train]
test_scale: 0.2
n: 1050:10400:550
rank: full
trials: 200
