"""An estimator's attributes as text and bytes, for skops and so for MLflow.

Objects of other libraries stay as they are, so that skops asks for trust in them as usual.
"""

import json
from typing import Any

from combinator.errors import DataError
from combinator.saving.archive import FORMAT
from combinator.saving.arrays import join_arrays, split_arrays
from combinator.saving.foreign import regrown, storable
from combinator.saving.migration import from_format_2
from combinator.saving.packing import Packer
from combinator.saving.unpacking import Unpacker


def plain_state(attributes: dict[str, Any]) -> dict[str, Any]:
    packer = Packer(storable)
    document = {"attributes": packer.pack(attributes), "shared": packer.shared}
    document["recipes"] = [json.loads(text) for text in packer.recipes]
    index, arrays = join_arrays(packer.arrays, packer.places)
    text = json.dumps(document | index).encode()
    return {"format": FORMAT, "document": text, "arrays": arrays, "foreign": packer.foreign}


def attributes_from(state: dict[str, Any]) -> dict[str, Any]:
    if state["format"] > FORMAT:
        raise DataError("this estimator was stored by a newer combinator. Upgrade to open it.")
    document, foreign = json.loads(state["document"]), regrown(state["foreign"])
    if state["format"] == 2:
        document = from_format_2(document)
    arrays = split_arrays(document, state["arrays"], len(state["arrays"]))
    unpacker = Unpacker(arrays, document["recipes"], document["shared"], foreign.__getitem__)
    return dict(unpacker.unpack(document["attributes"]))
