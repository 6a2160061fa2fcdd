"""lime and shap, called as their own documentation calls them."""

import numpy as np
import shap
from lime.lime_tabular import LimeTabularExplainer


def lime_run(predict, training, row, label, seed, categorical=(), **options):
    """`label` is None for regression."""
    width = len(row)
    discretizer = options.get("discretizer", "quartile")
    explainer = LimeTabularExplainer(
        training,
        mode="regression" if label is None else "classification",
        categorical_features=list(categorical),
        kernel_width=options.get("kernel_width_factor", 1) * 0.75 * np.sqrt(width),
        discretize_continuous=discretizer != "none",
        discretizer=discretizer,
        sample_around_instance=options.get("sample_around_instance", False),
        random_state=seed,
    )
    label = 1 if label is None else label
    explanation = explainer.explain_instance(
        row,
        predict,
        labels=[label],
        num_features=options.get("num_features") or width,
        num_samples=options.get("samples", 5000),
    )
    weights = np.zeros(width)
    for feature, weight in explanation.local_exp[label]:
        weights[feature] = weight
    return weights


def kernel_run(predict, background, row, label, seed, samples=None, l1_reg=False):
    np.random.seed(seed)
    explainer = shap.KernelExplainer(lambda x: predict(x), background)
    values = explainer.shap_values(row, nsamples=samples or "auto", l1_reg=l1_reg)
    return values if label is None else values[:, label]


def permutation_run(predict, background, row, label, seed, samples=500):
    masker = shap.maskers.Independent(background, max_samples=len(background))
    explainer = shap.PermutationExplainer(lambda x: predict(x), masker, seed=seed)
    values = explainer(row[None], max_evals=samples, silent=True).values[0]
    return values if label is None else values[:, label]
