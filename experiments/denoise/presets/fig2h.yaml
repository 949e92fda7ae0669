# Figure 2h: train on CIFAR-10 and STL-10 mixed
model: denoise
train: [cifar10:train, stl10:train]
train_scale: [1, 0.2]
test: [cifar10:test, stl10:test, svhn:train]
test_scale: 0.2
n: 1050:9850:550 # STL-10 has 5,000 training images
rank: [25, 50, 100, 150]
trials: 200
