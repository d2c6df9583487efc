"""Looks a stream up in a lexicon, and describes each hit by a vector."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.stream import Tensors
from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.lexicon.features import HitFeatures
from icdcode.models.evidence.lexicon.graphs import traced
from icdcode.models.evidence.lexicon.hits import find_hits
from icdcode.models.evidence.lexicon.ops import Tables


@keras.saving.register_keras_serializable("icdcode")
class TermHits(keras.layers.Layer):
    """Holds a lexicon's tables as fixed weights. `layout` gives the shape and type of each.

    `columns` names the features: those stored in each table, then under "hit" those to compute.

    Input: a stream. Output: parallel rows, one for each hit:
        features     in the order of `names`
        label, owner, note
        first, last  places in the flattened stream
        mass         the weight of the words found
        phrase       the same if they stand together, and else 0
    and `words`, (claims, 2): each row is a hit and a word that it uses.
    """

    def __init__(
        self,
        layout: Mapping[str, Any],
        columns: Sequence[tuple[str, Sequence[str]]],
        constants: Mapping[str, Any],
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.layout = {name: (list(shape), dtype) for name, (shape, dtype) in layout.items()}
        self.columns = tuple((table, tuple(names)) for table, names in columns)
        self.names = [name for _, names in columns for name in names]
        self.constants = Constants(**constants)
        for name, (shape, dtype) in sorted(self.layout.items()):
            self.add_weight(shape, "zeros", dtype, trainable=False, autocast=False, name=name)
        self.built = True

    @classmethod
    def holding(
        cls, tables: Tables, columns: Mapping[str, Sequence[str]], constants: Constants
    ) -> "TermHits":
        layout = {name: (table.shape, table.dtype.name) for name, table in tables.items()}
        layer = cls(
            layout, list(columns.items()), vars(constants), name="term_hits", trainable=False
        )
        for weight in layer.weights:
            weight.assign(tables[weight.name])
        return layer

    @property
    def tables(self) -> dict[str, tf.Tensor]:
        return {weight.name: tf.convert_to_tensor(weight.value) for weight in self.weights}

    def call(self, stream: Tensors) -> Tensors:
        hits = _described_hits(self.tables, stream, self.columns, self.constants.reach)
        return hits | {"features": tf.ensure_shape(hits["features"], (None, len(self.names)))}

    def compute_output_spec(self, stream: Any) -> dict[str, keras.KerasTensor]:
        numbers = ("label", "owner", "note", "first", "last")
        return {name: keras.KerasTensor((None,), "int32") for name in numbers} | {
            "features": keras.KerasTensor((None, len(self.names))),
            "words": keras.KerasTensor((None, 2), "int32"),
            "mass": keras.KerasTensor((None,)),
            "phrase": keras.KerasTensor((None,)),
        }

    def get_config(self) -> dict[str, Any]:
        own = {"layout": self.layout, "columns": self.columns, "constants": vars(self.constants)}
        return super().get_config() | own


@traced
def _described_hits(
    tables: Tables, stream: Tensors, columns: Sequence[tuple[str, Sequence[str]]], reach: int
) -> Tensors:
    words, found = find_hits(tables, stream, reach)
    computed = HitFeatures(tables, words, found)
    cells = {
        "term_features": found.hits.term[:, None],
        "view_features": tf.stack([found.view, found.hits.term], axis=1),
        "label_features": found.label[:, None],
        "label_views": tf.stack([found.view, found.label], axis=1),
    }
    features = [
        tf.cast(tf.gather_nd(tables[table], cells[table]), tf.float32)
        if table in cells
        else tf.transpose(tf.stack([computed.column(name) for name in names]))
        for table, names in columns
    ]
    mass = computed.mass()
    return {
        "features": tf.concat(features, axis=1),
        "label": found.label,
        "owner": found.owner,
        "note": tf.gather(words.note, found.first),
        "first": tf.gather(words.place, found.first),
        "last": tf.gather(words.place, found.last),
        "words": tf.stack(computed.claims, axis=1),
        "mass": mass + found.walked.gained / 2,
        "phrase": tf.where(found.extent.gaps == 0, mass + found.walked.gained / 2, 0.0),
    }
