# Synthetic images on both sides of the peak; needs no download
model: denoise
train: synthetic:train
test: synthetic:test
test_scale: 0.2
n: [1050, 1800, 2600, 3600, 5200]
n_test: 1000
rank: [10, 25, 50]
trials: 3
