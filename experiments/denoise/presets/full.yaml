# Figure 1 carried on to all 50,000 CIFAR-10 training images
model: denoise
train: cifar10:train
test: cifar10:test
test_scale: 0.2
n: [1050, 1600, 2150, 2700, 3250, 3800, 4900, 6550, 10400, 15000, 22000, 33000, 50000]
rank: [25, 50, 100, 150]
trials: 200
