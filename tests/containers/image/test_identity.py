"""An image built on one of ours has its labels, and is another image all the same."""

import pytest

from builder.image.identity import immutable_tag
from tests.support.deliverables import workshop


@pytest.fixture
def shop(engine, tmp_path):
    with workshop(engine, tmp_path) as shop:
        yield shop


@pytest.mark.heavy
def test_a_child_is_not_taken_for_its_parent(shop):
    engine, recipe = shop.engine, shop.recipe("app", shop.build())
    tag = shop.make(recipe).json["image"]
    parent = engine.inspect(tag)
    inputs = parent.labels["accel-builder.inputs"]
    assert immutable_tag(engine, parent) == f"inputs-{inputs[:16]}"
    assert shop.make(recipe, "--tag", tag).json["built"] is False

    entry = 'ENTRYPOINT ["/bin/busybox", "echo"]'
    for steps in ("RUN touch /more", f"EXPOSE 8000\n{entry}", 'CMD ["other"]'):
        child = engine.inspect(shop.build(steps, on=tag, data=False))
        assert immutable_tag(engine, child) == f"derived-{child.id[7:23]}"
    engine.tag(child.id, tag)
    again = shop.make(recipe, "--tag", tag).json
    assert again["built"] and engine.inspect(tag).id == again["id"] != child.id

    # The last steps of the first release's Dockerfile.
    first = shop.build(f'LABEL accel-builder.inputs="{"ab" * 32}"\nEXPOSE 8000\n{entry}', on=tag)
    assert immutable_tag(engine, engine.inspect(first)) == "inputs-" + "ab" * 8
    child = engine.inspect(shop.build('CMD ["other"]', on=first, data=False))
    assert immutable_tag(engine, child).startswith("derived-")
