# Figure 9: i.i.d. Gaussian training data of rank 50
model: denoise
train: gaussian
gaussian_rank: 50
test: [cifar10:test, stl10:train, svhn:train]
test_scale: 0.2
n: 1050:10400:550
rank: 50
trials: 200
