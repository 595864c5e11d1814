"""What risk tests build on: shared facts, and the utilities that go with them. docs/own-tests.md describes each."""

from validator.arrays import Array, cross_count, nearest_others, ratio, text_of
from validator.boosting import SMALL, Encoding, contributions, fit_booster
from validator.errors import did_you_mean
from validator.facts.binning import (
    FEWEST_ROWS_TO_NAME,
    Association,
    Bands,
    banded_counts,
    count_by_cluster,
    feature_bands,
    group_bands,
    level_bands,
)
from validator.facts.centroids import Centroids, centroids, scatter
from validator.facts.champion import champion_evidence
from validator.facts.cluster_map import grid_cells, grid_size, map_of_groups
from validator.facts.contingency import (
    Crosstab,
    adjusted_rand,
    best_match,
    crosstab,
    crosstab_with,
    overlap,
    pairs_in,
    truth_table,
)
from validator.facts.copies import copies_in
from validator.facts.feature_counts import count_features
from validator.facts.features import (
    Influence,
    features_in_use,
    influence,
    missing_counts,
    shuffled_within,
    with_values_of,
)
from validator.facts.identifiers import identifiers, is_named_like_a_key
from validator.facts.intervals import mean_interval, share_interval, z_for
from validator.facts.projection import condensed, main_axes, principal_axes
from validator.facts.refits import Refit, refit_sample, refittable_model, run_refits
from validator.facts.repeats import REPEAT_ROWS, explained_share, row_hashes
from validator.facts.rules import ClusterRule, decision_list, find_rules, sql_case
from validator.facts.sample import Sample
from validator.facts.sampling import effective_size
from validator.facts.silhouette import mean_silhouette, row_silhouettes, silhouettes
from validator.matrices import (
    Matrix,
    Offsets,
    dense,
    extremes,
    nonzeros,
    plus_columns,
    squared_norms,
    sum_by,
    two_valued,
    unit_rows,
    zeros_by,
)
from validator.models.model import Model
from validator.schema.values import Unit, counted, listed, show
from validator.subject.labellers import Fitted
from validator.subject.labels import in_reading_order, in_time_order, same_label
from validator.subject.space import as_frame

__all__ = [
    "FEWEST_ROWS_TO_NAME",
    "REPEAT_ROWS",
    "SMALL",
    "Array",
    "Association",
    "Bands",
    "Centroids",
    "ClusterRule",
    "Crosstab",
    "Encoding",
    "Fitted",
    "Influence",
    "Matrix",
    "Model",
    "Offsets",
    "Refit",
    "Sample",
    "Unit",
    "adjusted_rand",
    "as_frame",
    "banded_counts",
    "best_match",
    "centroids",
    "champion_evidence",
    "condensed",
    "contributions",
    "copies_in",
    "count_by_cluster",
    "count_features",
    "counted",
    "cross_count",
    "crosstab",
    "crosstab_with",
    "decision_list",
    "dense",
    "did_you_mean",
    "effective_size",
    "explained_share",
    "extremes",
    "feature_bands",
    "features_in_use",
    "find_rules",
    "fit_booster",
    "grid_cells",
    "grid_size",
    "group_bands",
    "identifiers",
    "in_reading_order",
    "in_time_order",
    "influence",
    "is_named_like_a_key",
    "level_bands",
    "listed",
    "main_axes",
    "map_of_groups",
    "mean_interval",
    "mean_silhouette",
    "missing_counts",
    "nearest_others",
    "nonzeros",
    "overlap",
    "pairs_in",
    "plus_columns",
    "principal_axes",
    "ratio",
    "refit_sample",
    "refittable_model",
    "row_hashes",
    "row_silhouettes",
    "run_refits",
    "same_label",
    "scatter",
    "share_interval",
    "show",
    "shuffled_within",
    "silhouettes",
    "sql_case",
    "squared_norms",
    "sum_by",
    "text_of",
    "truth_table",
    "two_valued",
    "unit_rows",
    "with_values_of",
    "z_for",
    "zeros_by",
]
