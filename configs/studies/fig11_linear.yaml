# As the initial scale shrinks, a deep linear network learns its bias in the last layer (Figure 11)
title: "Figure 11: the bias, layer by layer"
covers: Figure 11
about: What each of four layers adds to the network's bias, which is 1 in the target (Conjecture 17).
base: configs/deep_linear.yaml
grid:
  model.init_scale: [0.0625, 0.125, 0.25, 0.5, 1]
scales:
  laptop:
    seeds: 4
    special_cases:
      - {where: {model.init_scale: [0.125, 0.25, 0.5, 1]}, first_look: 3}
    set: {optimizer.lr: 0.001, coefficients.every_n_epochs: 100, trainer.check_val_every_n_epoch: 100}
  paper:
    seeds: 10
figure:
  y: [diagnostics.bias/layer1, diagnostics.bias/layer2, diagnostics.bias/layer3, diagnostics.bias/layer4]
  xscale: log
  xlabel: initial scale
  rename: {bias/layer1: layer 1, bias/layer2: layer 2, bias/layer3: layer 3, bias/layer4: layer 4}
claims:
  - text: The last layer's share falls as the scale grows
    quantity: diagnostics.bias/layer4
    decreasing_in: model.init_scale
    bound: paper
  - text: At the smallest scale the first layer has none
    quantity: diagnostics.bias/layer1
    where: {model.init_scale: 0.0625}
    value: 0
    tolerance: 0.1
    paper: tends to 0
    bound: ours
