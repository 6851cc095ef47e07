"""All that we know of how FiftyOne stores samples, which is not its public API.

Writing the documents directly loads a study many times sooner than building FiftyOne's objects does. A test holds them
against what those objects store.
"""

import io
import random
import zlib
from datetime import datetime
from typing import Any

import fiftyone as fo
import numpy as np
from bson import ObjectId


def collection(dataset: fo.Dataset) -> Any:
    return fo.core.odm.get_db_conn()[dataset._sample_collection_name]


def new_sample(dataset: fo.Dataset, sample_id: ObjectId, now: datetime) -> dict[str, Any]:
    rand = 0.999 + random.Random(str(sample_id)).random() / 1000  # FiftyOne shuffles by this, and expects that range
    return {"_id": sample_id, "_media_type": "image", "_dataset_id": dataset._doc.id, "_rand": rand, "created_at": now}


def embedded(kind: str, **fields: Any) -> dict[str, Any]:
    return {"_id": ObjectId(), "_cls": kind, "tags": [], **fields}


def packed(array: np.ndarray) -> bytes:
    np.save(content := io.BytesIO(), array)
    return zlib.compress(content.getvalue(), 1)
