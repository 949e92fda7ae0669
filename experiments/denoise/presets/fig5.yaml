# Figure 5: the training noise that minimises the risk
model: denoise
train: cifar10:train
test: [train, cifar10:test, stl10:train, svhn:train]
test_scale: 0.2
n: [500, 750, 1000, 1250, 1500, 1750, 2000, 2250, 2500, 2600, 2700, 2800, 2900, 3000, 3020,
    3130, 3200, 3300, 3400, 3500, 3750, 4000, 4250, 4500, 4750, 5000, 5250, 5500]
rank: 50
eta_train: optimal
trials: 2 # the figure needs only the theory
