# Few polynomial features have a stronger min-degree bias than equation 15 gives to infinitely many (Figure 7)
title: "Figure 7: the width"
covers: Equation 15
about: >-
  In 15 bits, equation 15 gives x3*x4*x5 the coefficient 0.884 under (1+x)^6, and the paper's 8192 features give about
  0.97. The cause is the width: the seen set imposes 6476 constraints there, so that is only 1.3 features for each. In
  8 bits it imposes 127, and the same gap closes as the features go from 1.3 to 32 for each.
base: configs/random_features_min_norm.yaml
set: {data.dimension: 8}
grid:
  model.width: [160, 512, 1024, 4096]
seeds: 16
figure: {y: coefficients.x3*x4*x5, beside: infinite_width.coefficients.x3*x4*x5}
table: [coefficients.x3*x4*x5, infinite_width.coefficients.x3*x4*x5, loss.seen]
claims:
  - text: Few features put more on the lower degree than equation 15 does
    quantity: coefficients.x3*x4*x5
    where: {model.width: [160, 512]}
    at_least: infinite_width.coefficients.x3*x4*x5
    bound: ours
  - text: Many features put as much on the lower degree as equation 15 does
    quantity: coefficients.x3*x4*x5
    where: {model.width: 4096}
    value: infinite_width.coefficients.x3*x4*x5
    tolerance: 0.05
    bound: theorem
