# The words of results.md. results.py adds the numbers, and says when a claim holds, or does not, against them.
opening: |
  These are the findings of all shipped studies, at laptop scale. Most of them concern the
  [leakage](reference/concepts.md#leakage), which is 0 for a model that learns the min-degree interpolator, and 1 for one
  that learns the true target.

  ## What reproduces

  - On f1, f2 and majority, random features and Transformers at a low learning rate learn nearly the min-degree
    interpolator, and MLPs and mean-field networks leak more (Figures 1, 5, 9 and 10). An MLP's leakage grows with the learning rate, and that of
    random features on f2 falls with the dimension (Figures 8 and 4).
  - A parity that is seen on a Hamming ball is learnt with terms of lower degree, and the Degree-Curriculum learns the
    parity of 30 bits where plain training stays at chance (Figures 2 and 3).
  - The symmetry regularizer, the role of the activation, the results on linear networks and the effect of a causal mask
    all go the way that the paper reports (Figures 6, 7 and 11, Theorem 15 and Table 1).
  - Both tables of the sequel reproduce to within 0.04, and on roots of unity the leak vanishes with the dimension.

  ## What does not, and why

  - The Transformer's mean leakage on f2 is 0.14, against our bound of 0.1 for the paper's “close to zero”, and that claim
    is undecided. The smaller model does not seem to be the cause: three runs with the paper's 12 layers leaked about as much.
  - The mean-field network keeps none of f3's term of degree 3, for a reason that we have not found. On majority,
    4,096 random features leak more than the theory of infinitely many predicts. That gap shrinks as the width grows.
  - Three claims are not judged, because they need the papers' full Transformers, which take hours to days for a run
    on a CPU; on f3 our small one ends nearer the target than the interpolator. Other claims are undecided, because a
    mean lies too near its bound for the number of seeds, or because one seed lies far from the rest.

  ## What is new here

  - With draws at every Hamming weight, the curriculum teaches a plain MLP the parity of 100 bits at every weight.
    [Performance](performance.md#the-parities) has the same for 300 and 1000 bits.
  - The min-degree bias is not universal: an LSTM learns the majority of three bits itself.
  - The logistic loss leaks more than the square loss, yet the classifier still has the interpolator's wrong sign on
    nearly all of the unseen set.
  - With a whole region of modular addition unseen, a network with weight decay gets most of an unseen corner right, and
    one without gets almost none of it.
studies:
  fig01_min_degree: Random features leak what equation 15 predicts. The Transformer stays near the interpolator on f1 and f2. On f3 a small Transformer does not.
  fig02_length: A parity that is seen on a Hamming ball is learnt with lower degrees, and more of the true term appears as the ball grows.
  fig03_curriculum: The curriculum lowers the loss on 16 bits from few samples, and learns 30 bits where plain training stays at chance.
  fig04_ambient: Random features leak less on 2-parity as the dimension grows. On average the paper's Transformer recovers 0.74 of 4-parity in 4 bits and 0.28 in 6, and a small one 0.09 in 10. Neither claim about that is decided.
  fig05_leaky: The MLP and the mean-field network leak on f1 and f2. On f3 only the MLP keeps a part of the true term.
  fig06_symmetry: Regularizing with all permutations lowers the loss on f3, and the symmetries found in the data lower it further.
  fig07_activation: ReLU features split a term evenly between degrees 3 and 4, and polynomial features prefer degree 3.
  fig07_width: Few polynomial features have a stronger min-degree bias than infinitely many.
  fig08_learning_rate: A larger learning rate makes the MLP leak more, but less than a half.
  fig09_dimension40: In 40 bits, random features leak less than in 15, and the other models leak about as much.
  fig10_majority: On majority, the MLP and the mean-field network leak considerably, and random features and the Transformer do not.
  fig11_linear: As the initial scale shrinks, a deep linear network moves its bias into the last layer.
  table1_causal: With a causal mask and no positions, the bias depends on where the frozen bit lies. Every mean is within 0.1 of the paper's, though two of the 16 are too near that bound to be judged.
  thm15_diagonal: From a small initial scale, linear networks ignore a frozen bit. With two layers, a fully connected network needs a far smaller scale than a diagonal one.
  conjecture17_norms: As the initial scale shrinks, the first layer's bias shrinks, and its weights tend to the balanced norm.
  poster_sparse: With a constant target on Gaussian inputs, random features of the usual scale break the min-degree bias, except with the sigmoid.
  poster_small_features: With a constant target on Gaussian inputs, small random features keep the min-degree bias, except with ReLU.
  poster_scale: With polynomial activations the unseen loss vanishes with the features' scale. With ReLU the scale changes nothing.
  poster_roots_of_unity: On roots of unity the leak vanishes as the dimension grows, and on Gaussian inputs it stays.
  poster_further_features: Random features follow their kernel on further targets. Small ones reach the least degree, but not the least degree profile.
  poster_transformer: After short training on three values, the Transformer is near the interpolator, and not yet near min(x0, x1).
  poster_five_letters: On five values the Transformer learns a constant, and stays nearer the interpolator than the target on a product.
  min_degree_battery: An MLP hardly leaks with a frozen bit, and leaks most on majority.
  which_theory: Random features follow their linearisation, and most models are nearer the interpolator than the target. The LSTM is the exception.
  parity_frontier: The window and SOAP each save steps, and the cool-down lowers the loss. The curriculum gets the parity right at every weight only with draws by weight. Its steps to a loss of 0.1 grow about linearly with the dimension. A rival with no curriculum reaches 98% on 30 bits, and 93% at the worst weight.
  mixed_parity: Where sparse inputs are rare, a two-step curriculum is faster on every seed, though a few very slow plain runs leave the claims about the mean undecided. The curriculum can leave the model wrong at some weights.
  length_generalization: Recurrent networks get the parity of long uniform inputs right, linear ones only with negative eigenvalues, but the GRU is near chance at its worst weight. Transformers, which train on lengths up to 4 only, fall to chance on longer inputs.
  augmentation: The symmetry regularizer and augmentation each recover the term that the bias drops, and auxiliary targets do not.
  square_or_logistic: The logistic loss leaks more than the square loss, but hardly changes a sign.
  grokking_on_the_unseen: With weight decay, a network finds modular addition on most of an unseen corner, on part of a triangle, and not on a row.
  pvr_influence: The unseen loss grows with the frozen bit's influence, and with the shortest window it exceeds the interpolator's.
