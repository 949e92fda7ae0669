# Figure 2d: 1,000 images repeated with fresh noise
model: denoise
train: cifar10:train
train_distinct: 1000
test: [cifar10:test, stl10:train, svhn:train]
test_scale: 0.2
n: 1000:6000:1000
rank: [25, 50, 100, 150]
trials: 500
