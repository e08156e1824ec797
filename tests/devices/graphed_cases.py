"""Fits with GraphedStrategy in a plain Trainer. test_graphed.py runs each `case_` on the simulated device."""

import warnings
from functools import partial
from unittest.mock import patch

import pytest
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import GradientAccumulationScheduler, LambdaCallback
from simulated_graphs import Cuda
from torch import nn
from torch.optim import SGD, Adam, AdamW, lr_scheduler
from torch.utils.data import DataLoader, TensorDataset

import gotu_pl
from gotu_pl import MLP, SOAP, DegreeCurriculum, GotuModule, GraphedStrategy, SeenDomainDataModule
from gotu_pl.experiment.graphed import cache, step, updates
from gotu_pl.models.objectives.symmetry import SymmetryRegularizer
from gotu_pl.models.solvers import soap

cache._EAGER_STEPS = 1
QUIET = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
DECAYING = {"lr_scheduler": partial(lr_scheduler.ExponentialLR, gamma=0.9), "lr_interval": "step"}


def mlp(optimizer=Adam, kind=MLP, **options):
    return lambda: kind([4], optimizer=optimizer, **options)


def cube(**options):
    return lambda: SeenDomainDataModule(5, "x0*x1", **{"batch_size": 8, "eval_size": 8, **options})


def fit(strategy, model, data, callbacks, options):
    torch.manual_seed(0)
    settings = {"max_epochs": 3, "precision": 64, "limit_val_batches": 0, "devices": 1, **QUIET, **options}
    trainer = Trainer(strategy=strategy, callbacks=callbacks(), **settings)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        trainer.fit(model(), data())
    return trainer, [str(each.message) for each in caught if "eagerly" in str(each.message)]


def outcome(trainer):
    module = trainer.lightning_module
    terms = module.history.terms if isinstance(module, GotuModule) else {}
    return module.state_dict(), trainer.optimizers[0].state_dict()["state"], terms, trainer.global_step


def both(model, data=None, callbacks=list, *, reason=None, tolerance=1e-9, **options):
    """Fit twice, and hold the graphed fit to the eager one, and to one line with this reason or none."""
    eager, _ = fit("auto", model, data or cube(), callbacks, options)
    replays_before = Cuda.replays
    graphed, lines = fit(strategy := GraphedStrategy(), model, data or cube(), callbacks, options)
    assert [reason in line and "\n" not in line for line in lines] == [True] if reason else not lines, (reason, lines)
    if tolerance is not None:
        torch.testing.assert_close(outcome(graphed), outcome(eager), rtol=tolerance, atol=tolerance)
    if reason is None:
        assert strategy.replayed > 0
        assert Cuda.replays - replays_before == strategy.replayed + strategy.compared
    assert (Cuda.stream, Cuda.sync_debug_mode) == ("default", 0)
    return strategy


def at_epoch(epoch, action):
    """The callbacks that do something to the Trainer and the model as this epoch starts."""

    def hook(trainer, model):
        if trainer.current_epoch == epoch:
            action(trainer, model)

    return lambda: [LambdaCallback(on_train_epoch_start=hook)]


class Layers(GotuModule):
    """A user's model, of torch's own layers."""

    def build_network(self, domain):
        return nn.Sequential(nn.Linear(5, 6), nn.BatchNorm1d(6), nn.Tanh(), nn.Dropout(0.3), nn.Linear(6, 1))


def case_each_optimizer_and_its_options():
    for optimizer in [
        partial(SGD, lr=0.05, momentum=0.9, dampening=0.2, weight_decay=0.1),
        partial(SGD, lr=0.01, momentum=0.9, nesterov=True, maximize=True),
        partial(Adam, lr=0.05, amsgrad=True, betas=(0.5, 0.6), weight_decay=0.1),
        partial(AdamW, lr=0.05, weight_decay=0.5, maximize=True, eps=0.01),
        partial(SOAP, lr=0.05, weight_decay=0.1, basis_every=3, covariance_every=2, base_fan_in=2),
        partial(SOAP, lr=0.05, weight_decay=0.5, basis_every=5, decoupled_weight_decay=True, amsgrad=True),
    ]:
        both(mlp(optimizer, **DECAYING))
    both(mlp(**DECAYING), precision=32, tolerance=1e-5)


def case_schedulers_that_change_the_momentum_and_several_groups():
    cycle = {"lr_scheduler": partial(lr_scheduler.OneCycleLR, max_lr=0.05, total_steps=12)}
    for optimizer in (partial(SGD, momentum=0.9), Adam, SOAP):
        both(mlp(optimizer, **cycle))
    both(
        mlp(lambda each: AdamW([{"params": each[:1], "lr": 0.1}, {"params": each[1:], "weight_decay": 0}]), **DECAYING)
    )


def case_clipping_dropout_batch_statistics_and_a_plain_loader():
    points = torch.randn(36, 5, generator=torch.Generator().manual_seed(0))
    both(Layers, lambda: DataLoader(TensorDataset(points, points[:, 0]), 8), gradient_clip_val=0.1)
    both(mlp(SGD), gradient_clip_val=0.01, gradient_clip_algorithm="value")


def case_the_symmetry_term_gets_each_steps_pairs_and_sign():
    group = ["cyclic", "sign_equivariant"]
    both(mlp(symmetry={"group": group, "weight": 1, "samples": 4}))
    symmetry = gotu_pl.Symmetry(group, samples=4)
    term = SymmetryRegularizer(symmetry, gotu_pl.theory.BooleanCube(5), (None, None), 0)
    assert {term.pairs(each, torch.empty(0))[2] for each in range(4, 12)} == {-1, 1}


def case_other_shipped_networks():
    roots = partial(gotu_pl.RootsOfUnityDataModule, 3, "x0*x1", order=3, batch_size=9)
    both(partial(gotu_pl.ComplexRandomFeatures, 4, optimizer=Adam), roots)
    both(mlp(), roots)
    sizes = {"width": 4, "depth": 2, "heads": 1, "head_width": 2, "mlp_width": 4, "causal": True}
    for positions in ("rotary", "alibi"):
        both(partial(gotu_pl.Transformer, positions=positions, **sizes), max_epochs=2)
    both(mlp(activation="torch.nn.functional.gelu", loss="torch.nn.HuberLoss"))
    both(mlp(activation="(1+x)^2", loss="logistic"))


def case_parameters_that_some_batches_leave_without_a_gradient():
    """At length 1 the recurrence has no use for its gate, whose step count falls behind."""
    square = gotu_pl.theory.BooleanCube(2)
    batches = [(square.points()[:, :length].double(), torch.arange(4.0)) for length in [2] * 6 + [1]]
    both(lambda: gotu_pl.Recurrent("signed_linear", 4).build(square), lambda: DataLoader(batches, None))


def case_a_callback_finds_the_gradients_and_the_loss_of_each_step():
    records = []

    class Reader(Callback):
        def on_train_batch_end(self, trainer, model, outputs, *_):
            records.append((outputs["loss"], [each.grad.cpu().clone() for each in model.parameters()]))

    both(mlp(), cube(batch_size=10), lambda: [Reader()], max_epochs=5)
    kept = [(loss.cpu(), gradients) for loss, gradients in records]
    torch.testing.assert_close(kept[20:], kept[:20])


def case_each_stage_is_compared_and_graphs_are_kept_only_while_in_use():
    compared, kept = [], []

    def note(trainer, *_):
        if isinstance(trainer.strategy, GraphedStrategy):
            compared.append(trainer.strategy.compared)
            kept.append(len(trainer.strategy._cache._steps))

    def callbacks():
        curriculum = DegreeCurriculum(threshold=1e-9, max_epochs_per_stage=3, access="query")
        return [curriculum, LambdaCallback(on_train_epoch_end=note)]

    captures = Cuda.captures
    both(mlp(), partial(SeenDomainDataModule, 12, "x0", train_size=8, batch_size=4), callbacks, max_epochs=36)
    assert Cuda.captures == captures + 1
    assert len(set(compared[2::3])) == 12
    kept.clear()
    # Each of these stages is one batch of another size.
    both(
        mlp(), cube(batch_size=32), lambda: [DegreeCurriculum(max_epochs_per_stage=5), *callbacks()[1:]], max_epochs=25
    )
    assert (Cuda.captures, max(kept)) == (captures + 6, 2)


def case_a_graph_in_use_outlives_the_dropping_of_another():
    """Each stage has full batches, and a last one of a size of its own."""
    captures = Cuda.captures
    both(mlp(), cube(batch_size=4), lambda: [DegreeCurriculum(max_epochs_per_stage=3)], max_epochs=15)
    assert Cuda.captures - captures > 3  # there are three sizes


def case_a_frozen_learning_rate_is_caught_at_the_capture_and_nothing_is_lost():
    def move(self):
        for parameter in self.parameters:
            parameter.sub_(parameter.grad, alpha=self.group["lr"])

    # The rate first changes between two comparisons.
    model = mlp(SGD, lr_scheduler=partial(lr_scheduler.StepLR, step_size=5), lr_interval="step")
    with patch.object(updates._SGDUpdate, "move", move):
        strategy = both(model, reason="differed from the eager step in the weights", tolerance=0)
    assert strategy.replayed == 0


def case_a_rate_that_freezes_later_is_caught_at_the_next_stage():
    begin = updates.Update.begin

    def begin_until_step_10(self):
        if self.group["lr"] > 0.1 * 0.9**9.5:
            begin(self)

    data = partial(SeenDomainDataModule, 12, "x0", train_size=48, batch_size=4)
    with patch.object(updates.Update, "begin", begin_until_step_10):
        model, reason = mlp(partial(SGD, lr=0.1), **DECAYING), "step 13 differed"
        stages = partial(DegreeCurriculum, radii=[3], threshold=99, access="query")
        both(model, data, lambda: [stages()], reason=reason, tolerance=None)


def case_a_frozen_batch_or_frozen_pairs_are_caught_and_nothing_is_lost():
    def load_only_numbers(self, batch):
        for update in self._updates:
            update.begin()

    def penalty(self, function, step, like, *_):
        points, moved, sign = self.pairs(step, like)
        return (function(moved) - sign * function(points)).square().mean()

    with patch.object(step.CapturedStep, "_load", load_only_numbers):
        both(mlp(), reason="differed", tolerance=0)
    with patch.object(SymmetryRegularizer, "penalty", penalty):
        both(mlp(symmetry={"weight": 1}), reason="differed", tolerance=0)


def case_a_rebound_state_is_caught_and_nothing_is_lost():
    update_bases = soap._update_bases

    def rebinding(state, **options):
        state["bases"] = [None if each is None else each.clone() for each in state["bases"]]
        state["exp_avg"] = state["exp_avg"].clone()
        update_bases(state, **options)

    for every in (2, 6):  # within a step that is compared, and within a replay
        with patch.object(soap, "_update_bases", rebinding):
            both(mlp(partial(SOAP, basis_every=every)), reason="address in the optimizer's state", tolerance=0)


def case_what_a_callback_changes_ends_the_replays_before_the_next_step():
    def group(trainer):
        return trainer.optimizers[0].param_groups[0]

    changes = {
        "option of the optimizer": lambda trainer, _: group(trainer).update(weight_decay=0.5),
        "layer network.3": lambda _, model: setattr(model.network[3], "p", 0.6),
        "layer network.1": lambda _, model: model.network[1].eval(),
        "layer network.2": lambda _, model: model.network[2].register_forward_hook(lambda *given: 2 * given[2]),
        "tensor network.0.bias": lambda _, model: model.network[0].bias.requires_grad_(False),
        "running_mean": lambda _, model: setattr(model.network[1], "running_mean", model.network[1].running_mean + 1),
    }
    for reason, change in changes.items():
        assert both(Layers, callbacks=at_epoch(2, change), reason=reason).replayed > 0
    both(mlp(), callbacks=lambda: [GradientAccumulationScheduler({2: 2})], reason="accumulation has changed")


def case_a_new_layer_a_changed_loss_or_a_global_hook_ends_the_replays_too():
    def append(_, model):
        model.network.append(nn.Tanh())

    def narrow(_, model):
        model._objective.loss.delta = 0.1

    def hook_the_loss(_, model):
        model._objective.loss.register_forward_hook(lambda *given: 2 * given[2])

    huber = mlp(loss="torch.nn.HuberLoss")
    assert both(Layers, callbacks=at_epoch(2, append), reason="layer network has changed").replayed > 0
    assert both(huber, callbacks=at_epoch(2, narrow), reason="loss has changed").replayed > 0
    both(huber, callbacks=at_epoch(0, hook_the_loss), reason="hooks on a layer", tolerance=0)

    handles = []

    def hook_all(*_):
        handles.append(nn.modules.module.register_module_forward_hook(lambda *given: 2 * given[2]))

    def callbacks():
        return [*at_epoch(2, hook_all)(), LambdaCallback(on_train_end=lambda *_: handles.pop().remove())]

    assert both(mlp(), callbacks=callbacks, reason="global hooks has changed").replayed > 0


def case_a_failed_capture_loses_nothing_and_leaves_the_device_usable():
    forward = nn.Tanh.forward
    faults = {
        "synchronizing": lambda sums: float(sums.detach().sum()),
        "previous error during capture": lambda sums: torch.linalg.svdvals(sums.detach()),
    }
    for reason, fault in faults.items():

        def faulty(self, sums, fault=fault):
            fault(sums)
            return forward(self, sums)

        faulty.__module__ = forward.__module__
        with patch.object(nn.Tanh, "forward", faulty):
            assert both(Layers, reason=reason, tolerance=0).replayed == 0


def case_own_code_and_other_obstacles_run_eagerly_with_one_line():
    class OwnStep(MLP):
        def training_step(self, batch, batch_idx):
            return super().training_step(batch, batch_idx) * (1 + batch_idx)

    class Noise(Callback):
        def on_after_backward(self, trainer, model):
            model.network[0].weight.grad.add_(trainer.global_step)

    class Flat(gotu_pl.Regularizer):
        def penalty(self, network, points, labels, generator):
            return network(-points).square().mean()

    class Stranger(LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(5, 1)

        def training_step(self, batch, batch_idx):
            return self.layer(batch[0]).square().mean()

        def configure_optimizers(self):
            return SGD(self.parameters())

    def hook(_, model):
        model.network[0].weight.register_hook(torch.sign)

    eager = partial(both, max_epochs=2, tolerance=0)
    eager(mlp(kind=OwnStep), reason="OwnStep.training_step")
    eager(Stranger, reason="no GotuModule")
    eager(mlp(), callbacks=lambda: [Noise()], reason="Noise.on_after_backward")
    eager(mlp(), callbacks=at_epoch(0, hook), reason="hooks on a layer or a parameter")
    eager(mlp(regularizer=Flat()), reason="Flat.penalty")
    eager(mlp(loss=lambda outputs, labels: (outputs - labels).abs()), reason="your loss")
    eager(mlp(activation=lambda sums: sums.tanh()), reason="<lambda>")
    eager(mlp(torch.optim.RMSprop), reason="the optimizer is RMSprop")
    eager(mlp(lambda each: Adam(each[1:])), reason="parameters are not the model's")
    eager(mlp(), accumulate_grad_batches=2, reason="accumulated")
    eager(mlp(), precision="bf16-true", reason="the precision is bf16-true")
    eager(partial(gotu_pl.RandomFeatures, 8, solver="min_norm"), reason="solver")
    with pytest.raises(gotu_pl.InputError, match="one device"):
        fit(GraphedStrategy(), mlp(), cube(), list, {"devices": 2})


def case_a_run_that_diverges_ends_as_an_eager_one():
    trainer, lines = fit(GraphedStrategy(), mlp(partial(SGD, lr=1e30)), cube(batch_size=2), list, {})
    assert (trainer.lightning_module.history.status, lines) == ("diverged", [])


def captured(work):
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.ones(1, device="sim")
        with torch.cuda.graph(graph, stream=stream):
            result = work()
    return graph, result


def case_the_simulation_replays_memory_and_no_python():
    state = {"weights": torch.ones(2).to("sim"), "rate": 2.0, "scalar": torch.tensor(3.0), "calls": 0}
    first = state["weights"]

    def work():
        state["calls"] += 1
        return state["weights"].mul_(state["rate"]) + state["scalar"]

    graph, result = captured(work)
    assert first.tolist() == [1, 1]
    assert result.isnan().all()
    state.update(weights=torch.zeros(2).to("sim"), rate=10.0)
    state["scalar"].zero_()
    graph.replay()
    first.add_(1)
    graph.replay()
    assert (first.tolist(), result.tolist(), state["weights"].tolist(), state["calls"]) == ([6, 6], [9, 9], [0, 0], 1)


def case_the_simulation_raises_on_what_a_capture_forbids():
    values = torch.arange(3.0).to("sim")
    for work in [
        values.sum().item,
        values.tolist,
        values.cpu,
        values.nonzero,
        values.prod,
        torch.cuda.synchronize,
        lambda: 1 if values.sum() > 0 else 0,
        lambda: values[values > 0],
        lambda: values[[0, 2]],
        lambda: torch.tensor([1.0], device="sim"),
        lambda: torch.ones(3).to("sim"),
        lambda: values.copy_(torch.arange(3.0)),
    ]:
        work()
        with pytest.raises(RuntimeError, match="previous error during capture"):
            captured(work)
    with pytest.raises(RuntimeError, match="outside graph capture"):
        torch.rand_like(values)
