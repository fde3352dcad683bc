"""Training scikit-learn's classifiers, and writing each as trees whose leaves vote."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier
lazy from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier

from wayfold.core.intents.classifier import LEAF, NODE
from wayfold.core.jit.kernels import Array


def train(method: str, features: Array, labels: Array) -> Any:
    if method == "tree" or len(np.unique(labels)) < 2:
        return DecisionTreeClassifier(criterion="entropy", max_depth=32, random_state=0).fit(features, labels)
    if method == "adaboost":
        weak = DecisionTreeClassifier(max_depth=6)
        return AdaBoostClassifier(weak, n_estimators=100, random_state=0).fit(features, labels)
    return HistGradientBoostingClassifier(
        max_iter=40, learning_rate=0.2, l2_regularization=1.0, early_stopping=False, random_state=0
    ).fit(features, labels)


def as_arrays(estimator: Any) -> tuple[Array, Array]:
    """The roots and nodes with which `classify` predicts what the estimator does."""
    if isinstance(estimator, DecisionTreeClassifier):
        trees = [_voting_tree(estimator, 1.0)]
    elif hasattr(estimator, "estimator_weights_"):
        # Boosting that stops early leaves more weights than trees.
        trees = list(map(_voting_tree, estimator.estimators_, estimator.estimator_weights_, strict=False))
    else:
        trees = _boosted_trees(estimator)
    roots = np.cumsum([0, *map(len, trees[:-1])], dtype=np.int32)
    for root, tree in zip(roots, trees, strict=True):
        tree["left"] += root
        tree["right"] += root
    return roots, np.concatenate(trees)


def _voting_tree(estimator: Any, vote: float) -> Array:
    tree = estimator.tree_
    is_leaf = tree.children_left < 0
    nodes = np.zeros(tree.node_count, NODE)
    nodes["feature"] = np.where(is_leaf, LEAF, tree.feature)
    nodes["value"] = np.where(is_leaf, vote, tree.threshold)
    nodes["left"], nodes["right"] = tree.children_left, tree.children_right
    nodes["intent"] = estimator.classes_[tree.value[:, 0].argmax(axis=1)]
    return nodes


def _boosted_trees(estimator: Any) -> list[Array]:
    """scikit-learn has no public view of these trees. With two classes, only the second has a score."""
    baseline = estimator._baseline_prediction.ravel()
    scored = estimator.classes_[-len(baseline) :]
    starts = dict.fromkeys(estimator.classes_, 0.0) | dict(zip(scored, baseline, strict=True))
    trees = [np.array([(start, LEAF, 0, 0, intent)], NODE) for intent, start in starts.items()]
    for predictors in estimator._predictors:
        for intent, predictor in zip(scored, predictors, strict=True):
            source = predictor.nodes
            nodes = np.zeros(len(source), NODE)
            nodes["feature"] = np.where(source["is_leaf"], LEAF, source["feature_idx"])
            nodes["value"] = np.where(source["is_leaf"], source["value"], source["num_threshold"])
            nodes["left"], nodes["right"], nodes["intent"] = source["left"], source["right"], intent
            trees.append(nodes)
    return trees
