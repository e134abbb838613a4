"""Says whether the template, the tokenizer or a picture's size made a prompt's tokens differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from builder.faults.catalogue import finding
from builder.faults.report import Finding
from builder.model.chat.proof import shared_length
from builder.model.parity.reference import RecordedCase, Reference
from builder.model.parity.server import RefusedError, ServerClient

_BEFORE, _AFTER = 24, 72


def explain(
    reference: Reference, case: RecordedCase, ids: list[int], server: ServerClient
) -> list[Finding]:
    """`ids` is the prompt that the server made. There is a finding unless it is the reference's."""
    if ids == case.prompt_ids:
        return []
    try:
        found = list(_causes(reference, case, ids, server))
    except RefusedError as error:
        message = (
            f"{_token_difference(case.prompt_ids, ids)}. The tokenizer may be the cause too: "
            f"the server answers /tokenize or /detokenize with {error}"
        )
        return [finding("parity-template", case.name, message)]
    message = f"the same text yields different tokens: {_token_difference(case.prompt_ids, ids)}"
    return found or [finding("parity-tokenizer", case.name, message)]


def check_plain_text(reference: Reference, server: ServerClient) -> list[Finding]:
    """Chat requests get no special tokens from the tokenizer; those to /v1/completions do."""
    expected, bos = reference.tokenizer.probe_ids, reference.tokenizer.bos_id
    ids = server.tokenize(reference.tokenizer.probe, special=True)
    if ids == expected:
        return []
    if ids == [bos, *expected]:
        message = "the server's tokenizer adds a BOS token that the reference's does not"
        if any(case.prompt_ids[0] == bos for case in reference.cases):
            message += ", so a formatted prompt that is sent to /v1/completions starts with two"
            return [finding("parity-tokenizer-adds-bos", "plain text", message)]
    else:
        message = f"the same text yields different tokens: {_token_difference(expected, ids)}"
    return [finding("parity-tokenizer", "plain text", message)]


def _causes(
    reference: Reference, case: RecordedCase, ids: list[int], server: ServerClient
) -> Iterator[Finding]:
    own_ids = server.tokenize(case.text)
    if own_ids != case.text_ids:
        message = (
            f"the same text yields different tokens: {_token_difference(case.text_ids, own_ids)}"
        )
        yield finding("parity-tokenizer", case.name, message)

    # Both texts pass through the server's tokenizer, so that its habits cancel out.
    expected, served = server.detokenize(own_ids), server.detokenize(ids)
    count = ids.count(image_id) if (image_id := reference.tokenizer.image_id) is not None else 0
    is_resized = count != case.image_tokens
    placeholder = reference.tokenizer.image_placeholder
    if case.pictures and placeholder:
        difference = _around_pictures(expected.split(placeholder), served)
    else:
        difference = _text_difference(expected, served) if expected != served else ""

    bos = reference.tokenizer.bos_id
    ours, theirs = _leading(case.prompt_ids, bos), _leading(ids, bos)
    if ours != theirs and max(ours, theirs) > 1:
        message = f"BOS tokens at the start: {theirs} on the server, and {ours} in the reference"
        yield finding("parity-double-bos", case.name, message)
    elif difference:
        if reference.template_uses_date:
            difference += ". The template writes the date, so record on the day of the comparison"
        yield finding("parity-template", case.name, difference)
    elif case.pictures and not is_resized and own_ids == case.text_ids and ours == theirs:
        yield _beside_pictures(case, ids, image_id, server)
    if is_resized:
        message = (
            f"{count:,} image tokens on the server, and {case.image_tokens:,} in the reference"
        )
        yield finding("parity-image-size", case.name, message)


def _around_pictures(pieces: Sequence[str], served: str) -> str:
    """`pieces` are the texts before, between and after the pictures."""
    if len(pieces) == 1 or not served.startswith(pieces[0]):
        return _text_difference(pieces[0], served) if pieces != [served] else ""
    at = len(pieces[0])
    for piece in pieces[1:-1]:
        if (at := served.find(piece, at)) < 0:
            return f"the server's prompt lacks {piece[:_AFTER]!r} between two pictures"
        at += len(piece)
    if served[at:].endswith(pieces[-1]):
        return ""
    same = shared_length(pieces[-1][::-1], served[::-1])
    shown = slice(-same - _AFTER, min(_BEFORE - same, 0) or None)
    return f"the reference has {pieces[-1][shown]!r} where the server has {served[shown]!r}"


def _beside_pictures(
    case: RecordedCase, ids: list[int], image_id: int | None, server: ServerClient
) -> Finding:
    """The text is all there, and so are the image tokens. What differs touches a picture."""
    at = shared_length(case.prompt_ids, ids)
    window = slice(max(at - 2, 0), at + 8)
    ours, theirs = (server.detokenize(each[window]) for each in (case.prompt_ids, ids))
    message = f"at token {at:,} the reference has {ours!r} where the server has {theirs!r}"
    if image_id in ids[:at] and image_id in ids[at:] and len(case.pictures) == 1:
        return finding(
            "parity-image-size", case.name, f"the picture is cropped differently: {message}"
        )
    return finding("parity-template", case.name, f"beside a picture, {message}")


def _leading(ids: Sequence[int], token: int | None) -> int:
    return next((n for n, each in enumerate(ids) if each != token), len(ids))


def _text_difference(expected: str, served: str) -> str:
    at = shared_length(expected, served)
    shown = slice(max(at - _BEFORE, 0), at + _AFTER)
    return f"the reference has {expected[shown]!r} where the server has {served[shown]!r}"


def _token_difference(expected: list[int], served: list[int]) -> str:
    at = shared_length(expected, served)
    return (
        f"from token {at:,} the reference has {expected[at : at + 4]} of {len(expected):,}, "
        f"and the server {served[at : at + 4]} of {len(served):,}"
    )
