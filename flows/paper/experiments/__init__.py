"""Lists the experiments in the paper's order. Each module has its audits and its claims."""

from woe_lib.flows.paper.experiments import ground_truth, runs, stability, titanic, variance

EXPERIMENTS = {
    module.EXPERIMENT.name: module.EXPERIMENT
    for module in (titanic, ground_truth, stability, variance, runs)
}
