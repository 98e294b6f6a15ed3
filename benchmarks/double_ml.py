"""DoubleML's interactive regression model, with three kinds of learners."""

import warnings

import numpy as np
import pandas as pd

LEARNERS = ("linear", "splines", "boosted")


def _learners(kind, binary):
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import SplineTransformer, StandardScaler

    if kind == "boosted":
        settings = {"num_leaves": 8, "n_estimators": 100, "n_jobs": 1, "verbose": -1}
        regressor, classifier = (
            LGBMRegressor(**settings),
            LGBMClassifier(learning_rate=0.05, **settings),
        )
    else:
        features = StandardScaler if kind == "linear" else SplineTransformer
        regressor = make_pipeline(features(), RidgeCV(np.logspace(-2, 3, 11)))
        classifier = make_pipeline(features(), LogisticRegression(max_iter=500))
    return classifier if binary else regressor, classifier


def estimate(data, kind, cluster=None, seed=0):
    """The average effect of A on Y and its 95% interval, adjusted for the columns named z...

    Rows with gaps are dropped, since it takes none. It has no answer if a fold has no event.
    """
    import doubleml

    frame = pd.DataFrame(data).dropna()
    covariates = [name for name in frame if name.startswith("z")]
    np.random.seed(seed)  # its folds come from the global generator
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        table = doubleml.DoubleMLData(frame, "Y", "A", covariates, cluster_cols=cluster)
        try:
            fit = doubleml.DoubleMLIRM(table, *_learners(kind, frame.Y.nunique() == 2)).fit()
        except ValueError:
            return np.nan, np.nan, np.nan
    return fit.coef[0], *fit.confint().to_numpy()[0]
