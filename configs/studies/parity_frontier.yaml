# What the fast recipes for parities need as the dimension grows, what each of their parts adds, and their rival
title: The parity frontier
about: >-
  The recipe is that of curriculum_parity30.yaml, on uniform samples. Each ablation takes one part out and tunes nothing
  anew. The rival has no curriculum: SGD on a wider MLP whose first layer starts from ±1/√fan-in (Abbe, Cornacchia, Hązła
  and Kougang-Yombi, 2025). The last two targets are on 40 bits: the parity of the first 20, and the sum of the parities
  of bits 0 to 23 and 16 to 39. A run has at most 6,000 steps; without the window or SOAP 20,000, and the rival 30,000.
  `queries` draws 25,600 fresh points from the ball for each epoch, in place of the sample, and has 8,000 steps.
  `by weight` is the recipe of curriculum_parity100.yaml, which draws all its queries by Hamming weight. On 100 bits
  that share is also set to 0 and to 0.5, and the half parity is that of the first 50 bits. `steps needed` is the same
  recipe up to a loss of 0.1 on the last stage, with no cool-down; each of its d stages takes at least the 20 steps of its window.
  A method that draws queries has no fixed sample, so its label `train_size` is no sample size.
base: configs/curriculum_parity30.yaml
set: {trainer.max_steps: 6000}
grid:
  target:
    full parity:
    half parity: {data.target: parity(0..19)}
    two parities: {data.target: parity(0..23) + parity(16..39)}
  method:
    recipe:
    no window: {curriculum.window: null, trainer.max_steps: 20000}
    no cool-down: {curriculum.cooldown: 0}
    no SOAP: {optimizer: Adam, optimizer.lr: 0.002, trainer.max_steps: 20000}
    no curriculum: {curriculum: null}
    rival:
      curriculum: null
      data.batch_size: 64
      model: {widths: [512, 512, 64], initializer: rademacher}
      optimizer: {class_path: SGD, lr: 0.1, weight_decay: 0}
      trainer.max_steps: 30000
    queries: {curriculum.access: query, data.resample: true, trainer.max_steps: 8000}
    shell share 0: {config: configs/curriculum_parity100.yaml, curriculum.shell_share: 0}
    shell share 0.5: {config: configs/curriculum_parity100.yaml, curriculum.shell_share: 0.5}
    by weight: {config: configs/curriculum_parity100.yaml}
    steps needed:
      config: configs/curriculum_parity100.yaml
      curriculum: {cooldown: 0, final_threshold: 0.1}
      data: {weight_draws: null, eval_size: 4096}
  data.train_size: [10000, 100000, 500000]
  data.dimension: [20, 30, 40, 70, 100, 150]
special_cases:
  - {where: {method: &by_weight [shell share 0, shell share 0.5, by weight, steps needed]}, set: {trainer.max_steps: 30000}}
  - {where: {method: *by_weight, data.train_size: [100000, 500000]}, skip: true}
  - {where: {method: &shares [shell share 0, shell share 0.5, by weight], data.dimension: [20, 30, 40, 70, 150]}, skip: true}
  - {where: {method: *by_weight, target: two parities}, skip: true}
  - {where: {method: [shell share 0, shell share 0.5, steps needed], target: half parity}, skip: true}
  - {where: {method: by weight, target: half parity}, set: {data.target: parity(0..49)}, seeds: 4}
  - {where: {method: *by_weight}, first_look: 2}
  - where:
      method: &uniform [recipe, no window, no cool-down, no SOAP, no curriculum, rival, queries]
      data.dimension: [70, 100, 150]
    skip: true
  - {where: {target: full parity, method: queries}, skip: true}
  - {where: {method: queries}, set: {data.train_size: 25600}}
  - {where: {method: &others [no window, no cool-down, no SOAP, no curriculum, rival, queries], data.train_size: [10000, 500000]}, skip: true}
  - {where: {target: full parity, method: *others, data.dimension: [20, 40]}, skip: true}
  - {where: {target: &partial [half parity, two parities], data.dimension: [20, 30]}, skip: true}
  - {where: {target: *partial, method: *uniform, data.train_size: [10000, 500000]}, skip: true}
  - {where: {target: *partial, method: [no window, no cool-down, no SOAP, no curriculum, rival]}, skip: true}
figure:
  - y: [accuracy.full, worst_weight.accuracy]
    x: data.dimension
    columns: data.train_size
    where: &scaling {target: full parity, method: recipe}
    title: The full parity from a uniform sample
    ylabel: accuracy
    sharey: true
  - {y: steps, x: data.dimension, where: *scaling, title: The full parity from a uniform sample}
  - y: loss.full
    x: method
    yscale: log
    where: &ablation {target: full parity, method: *uniform, data.dimension: 30, data.train_size: 100000}
    title: &ablation_title The parity of 30 bits from 100,000 uniform samples
  - {y: steps, x: method, where: *ablation, title: *ablation_title}
  - y: steps
    x: data.dimension
    fit: power
    where: {method: steps needed}
    title: Steps to a loss of 0.1 on the full parity, with queries by weight
  - y: [accuracy.full, worst_weight.accuracy]
    x: method
    where: {target: full parity, method: *shares}
    title: The parity of 100 bits from queries
    xlabel: share of the queries that is drawn by weight
    ylabel: accuracy
    rename: {shell share 0: "0", shell share 0.5: "0.5", by weight: "1"}
table: [accuracy.full, worst_weight.accuracy, loss.full, loss.train, steps, train_seconds]
claims:
  - text: The recipe learns the parity of 30 bits
    quantity: accuracy.full
    where: {<<: *ablation, method: recipe}
    at_least: 0.995
    bound: ours
  - text: The window saves steps
    quantity: steps
    where: {<<: *ablation, method: [recipe, no window]}
    increasing_in: method
    paper: not in the paper
    bound: ours
  - text: SOAP saves steps
    quantity: steps
    where: {<<: *ablation, method: [recipe, no SOAP]}
    increasing_in: method
    paper: not in the paper
    bound: ours
  - text: The cool-down lowers the loss
    quantity: loss.full
    where: {<<: *ablation, method: [recipe, no cool-down]}
    increasing_in: method
    paper: not in the paper
    bound: ours
  - text: Without the curriculum the network stays at chance
    quantity: loss.full
    where: {<<: *ablation, method: no curriculum}
    at_least: 0.9
    bound: ours
  - text: The rival learns the parity of 30 bits too, with no curriculum
    quantity: accuracy.full
    where: {<<: *ablation, method: rival}
    at_least: 0.9
    bound: ours
  - text: The recipe learns targets that are no full parity
    quantity: loss.full
    where: {target: *partial, method: recipe}
    at_most: 0.1
    bound: ours
    cause: >-
      The limit is the sample, and the claim was ours. 100,000 uniform points of 40 bits have about 9 of weight 8 or
      less, so the early stages cannot show which bits matter; with queries the same recipe learns both targets.
  - text: From queries the recipe learns targets that are no full parity
    quantity: loss.full
    where: {target: *partial, method: queries}
    at_most: 0.1
    bound: ours
  - text: With draws by weight, the network learns the parity of 100 bits at every weight
    quantity: worst_weight.accuracy
    where: {target: full parity, method: by weight}
    at_least: 0.95
    bound: ours
  - text: Without draws by weight, the network is no better than a coin at some weight
    quantity: worst_weight.accuracy
    where: {target: full parity, method: shell share 0}
    at_most: 0.5
    bound: ours
  - text: The same recipe learns the parity of half of the bits
    quantity: accuracy.full
    where: {target: half parity, method: by weight}
    at_least: 0.99
    bound: ours
