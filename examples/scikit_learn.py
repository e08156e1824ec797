"""Which theory predicts gradient-boosted trees, and which a kernel machine? This needs scikit-learn."""

from sklearn.ensemble import GradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from gotu_pl import measure_model
from gotu_pl.theory import BooleanCube, Task

cube = BooleanCube(8)
tasks = {
    "a frozen bit": Task(cube, "x0*x1", seen="x0 == 1"),
    "f1": Task(cube, "x0*x1 - 1.25*x1*x2 + 1.5*x2*x0", unseen="x0*x1*x2 == -1"),
    "f2": Task(cube, "x0*x1", unseen="(x0, x1) == (-1, -1)"),
}
models = {
    "trees": GradientBoostingRegressor(random_state=0),
    "kernel machine": KernelRidge(kernel="rbf", alpha=1e-4),
}

for task_name, task in tasks.items():
    points = task.seen.points()
    for model_name, model in models.items():
        model.fit(points.numpy(), task.labels(points).numpy())
        rivals = measure_model(model, task).rivals(["all", rbf_kernel])
        nearest = [f"{name} {rival.distance.value:.4f}" for name, rival in rivals.items() if rival.distance][:3]
        print(f"{model_name} on {task_name}: {', '.join(nearest)}")
