import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol import body_limits, limits
from protocol.errors import InvalidParameter

TEXT = st.text('"\\,[{}]:é\n')
DOCUMENTS = st.recursive(
    TEXT | st.integers(), lambda inner: st.lists(inner, min_size=1) | st.dictionaries(TEXT, inner, min_size=1)
)


def fields_in(value):
    if not isinstance(value, dict | list):
        return 0
    return sum(1 + fields_in(each) for each in (value.values() if isinstance(value, dict) else value))


@given(DOCUMENTS, st.sampled_from([None, 1]))
def test_fields_and_items_are_counted_but_nothing_inside_text(document, indent):
    body, count = json.dumps([document], indent=indent, ensure_ascii=False).encode(), fields_in([document])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "BODY_FIELDS", count)
        body_limits.check_json(body)
        patch.setattr(limits, "BODY_FIELDS", count - 1)
        with pytest.raises(InvalidParameter, match=f"at most {count - 1} fields"):
            body_limits.check_json(body)
