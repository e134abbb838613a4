"""After an ATen operation has gone to the card, the CPU's kernel runs on the same addresses."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import starmap, zip_longest
from typing import Any

import torch

from . import dispatch, graphs, library, rows, workload
from .sizes import SMALL
from .tensors import (
    CPU,
    OnHost,
    Place,
    holds_data,
    host_view,
    places_of,
    release_zeros,
    span_of,
    tensors_in,
    views_of,
    wipe,
)

# These change no element. The last is given a Python number on the card by `2 ** tensor`, and
# torch cannot pass that to Python.
_LEFT_ALONE = re.compile(
    r"aten::(record_stream|is_set_to|set_|resize_|_efficientzero|_assert|_pin_memory|is_pinned"
    r"|pow\.Tensor_Tensor_out)"
)
_ALLOCATIONS = ("aten::empty.memory_format", "aten::empty_strided")
_NUMBERS = (bool, int, float, complex)
_SEEDS = 1 << 63


class _Thread(threading.local):
    is_in_kernel = False


_thread = _Thread()
_generator = torch.Generator()


def install() -> None:
    # The kernel of `copy_` serves every device.
    for name in ("aten::copy_", *torch._C._dispatch_get_registrations_for_dispatch_key("CUDA")):
        if name.startswith("aten::") and not _LEFT_ALONE.match(name):
            operation = dispatch.operation_named(name)
            if name in _ALLOCATIONS:
                _follow_allocation(operation)
            elif not operation.is_view:
                follow(operation)


def _follow_allocation(operation: Any) -> None:
    """Wipe each new tensor. These are half of all operations, so they take the shortest way."""
    on_card = torch.library.get_kernel(operation, "CUDA").call_boxed

    def allocate(*args: Any, **kwargs: Any) -> Any:
        with torch._C.DisableTorchFunction():
            result = on_card(*args, **kwargs)
            if not _thread.is_in_kernel:
                graphs.do(dispatch.current_graph(), partial(library.wipe, *span_of(result)))
            return result

    dispatch.replace_kernel(operation.name(), allocate)


def follow(operation: Any, on_cpu: Callable[..., Any] | None = None) -> None:
    """Make the host repeat what the operation's CUDA kernel is asked to do."""
    call = _Followed(operation, on_cpu)
    # Only a function can be hidden from Dynamo.
    dispatch.replace_kernel(operation.name(), lambda *args, **kwargs: call(*args, **kwargs))


class _Followed:
    """The kernel that takes the place of one operation's CUDA kernel."""

    def __init__(self, operation: Any, on_cpu: Callable[..., Any] | None) -> None:
        self._operation, self._given_on_cpu = operation, on_cpu
        self._on_card = torch.library.get_kernel(operation, "CUDA").call_boxed
        self._name = operation._opname

    def __call__(self, keys: Any, /, *given: Any, **kwargs: Any) -> Any:
        with torch._C.DisableTorchFunction():
            args = self._with_numbers_as_tensors(given)
            # A kernel that takes a mask counts it first, and checks other sizes against that.
            if self._is_sized_by_data and (not _thread.is_in_kernel or self._name == "nonzero"):
                inputs = tensors_in(args)
                deciding = self._deciding(args, [])
                if deciding is None or any(map(holds_data, deciding)):
                    return self._from_host(inputs[0].device, args, kwargs)
            if _thread.is_in_kernel:
                return self._on_card(keys, *args, **kwargs)
            result = _paused(self._on_card, keys, *args, **kwargs)
            graph = dispatch.current_graph()
            graphs.do(graph, self._work(args, kwargs, result, is_captured=graph is not None))
            return result

    @cached_property
    def _on_cpu(self) -> Callable[..., Any] | None:
        name = self._operation.name()
        has_kernel = torch._C._dispatch_has_computed_kernel_for_dispatch_key(name, "CPU")
        if self._given_on_cpu or not (has_kernel and workload.is_ever_computed(self._name)):
            return self._given_on_cpu
        operation: Callable[..., Any] = self._operation
        return operation

    @cached_property
    def _parameters(self) -> list[Any]:
        return list(self._operation._schema.arguments)

    @cached_property
    def _tensor_places(self) -> list[int]:
        return [i for i, each in enumerate(self._parameters) if str(each.type) == "Tensor"]

    @cached_property
    def _written(self) -> list[tuple[int, str]]:
        numbered = enumerate(self._parameters)
        return [(i, p.name) for i, p in numbered if p.alias_info and p.alias_info.is_write]

    @cached_property
    def _is_random(self) -> bool:
        return any(each.name == "generator" and each.kwarg_only for each in self._parameters)

    @cached_property
    def _is_sized_by_data(self) -> bool:
        """The card's kernel would read zeros, and give an answer of the wrong size or value."""
        tags = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}
        is_tagged = bool(tags.intersection(self._operation.tags))
        return is_tagged and self._name != "index" and self._on_cpu is not None

    def _deciding(
        self, args: list[Any], outputs: list[torch.Tensor]
    ) -> Sequence[torch.Tensor] | None:
        if self._given_on_cpu:
            return None
        return workload.deciding_inputs(self._name, args, outputs) if self._on_cpu else ()

    def _with_numbers_as_tensors(self, given: tuple[Any, ...]) -> list[Any]:
        """The dispatcher gives Python a number where a tensor was made from one."""
        args = list(given)
        for place in self._tensor_places:
            if place < len(args) and isinstance(args[place], _NUMBERS):
                args[place] = _as_tensor(args[place], tensors_in(given)[0])
        return args

    def _work(
        self, args: list[Any], kwargs: dict[str, Any], result: Any, *, is_captured: bool
    ) -> Callable[[], object]:
        """Return what fills the outputs, with the result or with zeros."""
        written = tensors_in(args[i] if i < len(args) else kwargs.get(n) for i, n in self._written)
        returned = tensors_in([result])
        outputs = [*written, *(t for t in returned if not any(t is other for other in written))]
        deciding = self._deciding(args, outputs)
        on_card = [] if workload.writes_in_part(self._name) else [t for t in outputs if t.is_cuda]
        wipes = [(span_of(tensor), tensor.nbytes) for tensor in on_card]
        watched = None if deciding is None else [span_of(tensor) for tensor in deciding]
        is_blank = watched == [] or not (is_captured or watched is None or _any_data(watched))
        if is_blank and all(span[1] == size for span, size in wipes):
            # Most operations end here, and making the host's views would take most of their time.
            return partial(_wipe_dense, wipes)

        known: dict[int, Place] = {}
        places = places_of([args, [*kwargs.values()], returned, deciding, on_card], known)
        names = list(kwargs)
        generator = (
            _generator_for(kwargs.get("generator"), is_captured) if self._is_random else None
        )
        is_by_row = (
            deciding is not None
            and len(returned) == 1
            and "out" not in kwargs
            and rows.is_by_row(self._name, args, deciding, returned[0])
        )

        def work() -> None:
            if watched is not None and not _any_data(watched):
                if not _wipe_dense(wipes):
                    with OnHost():
                        _wipe_all(views_of(places[-1]))
                return
            with OnHost():
                host_args, values, results, host_deciding, written = views_of(places)
                host_kwargs = dict(zip(names, values))
                if generator:
                    host_kwargs["generator"] = generator
                if is_by_row:
                    compute = partial(self._compute, kwargs=host_kwargs)
                    rows.compute_rows(self._name, compute, host_args, host_deciding, results[0])
                    return
                _write_back(results, tensors_in([self._compute(host_args, host_kwargs)]))
                for view in written:
                    release_zeros(view)

        return work

    def _compute(self, args: list[Any], kwargs: dict[str, Any]) -> Any:
        assert self._on_cpu
        if self._name == "exponential_" and args[0].numel() > SMALL:
            return rows.draw_noise(args[0])
        if self._name == "multinomial" and args[0].numel() > SMALL:
            return rows.draw_likeliest(*args[:2], replacement=any(args[2:]))
        if self._name in rows.SOFTMAXES and args[2]:  # The CPU's kernel cannot widen halves itself.
            args = [args[0].float(), args[1], False]
        try:
            return self._on_cpu(*args, **kwargs)
        except Exception as error:
            what = f"the operation {self._operation.name()}"
            raise library.NotModelledError(what, error) from error

    def _from_host(self, device: torch.device, args: list[Any], kwargs: dict[str, Any]) -> Any:
        """Compute the answer first, and then allocate it on the card."""
        given = {name: kwargs[name] for _, name in self._written}
        with OnHost():
            fresh = {name: torch.empty(0, dtype=t.dtype, device=CPU) for name, t in given.items()}
            answer = self._compute(host_view(args), {**kwargs, **fresh})
        if not tensors_in([answer]):
            return answer
        kept = []
        for true, out in zip_longest(tensors_in([answer]), given.values()):
            tensor = torch.empty(0, dtype=true.dtype, device=device) if out is None else out
            kept.append(tensor.resize_(true.shape))
            with OnHost():
                host_view(tensor).copy_(true)
        return kept[0] if isinstance(answer, torch.Tensor) else tuple(kept)


def _paused(kernel: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    _thread.is_in_kernel = True
    library.pause(True)
    try:
        return kernel(*args, **kwargs)
    finally:
        library.pause(False)
        _thread.is_in_kernel = False


def _write_back(views: list[torch.Tensor], computed: list[torch.Tensor]) -> None:
    for view, true in zip(views, computed):
        if view.shape != true.shape:
            wipe(view)  # Something that is saved for the backward pass, in the card's own form.
        elif view.data_ptr() != true.data_ptr():
            view.copy_(true)


def _wipe_all(views: list[torch.Tensor]) -> None:
    """The allocator hands out used memory again, and what was not computed must read as zero."""
    for view in views:
        wipe(view)


def _wipe_dense(wipes: list[tuple[tuple[int, int], int]]) -> bool:
    """Wipe each span that a tensor of that size fills. Return whether all are blank now."""
    for (start, span), size in wipes:
        if span == size:
            library.wipe(start, span)
        elif library.holds_data(start, span):
            return False
    return True


def _any_data(spans: list[tuple[int, int]]) -> bool:
    return any(starmap(library.holds_data, spans))


def _as_tensor(number: complex, other: torch.Tensor) -> torch.Tensor:
    """Keep all the number's digits, unless the result would then have another type."""
    widest = {float: torch.float64, complex: torch.complex128}.get(type(number))
    exact, wanted = torch.tensor(number, dtype=widest, device=CPU), torch.result_type(other, number)
    return exact if torch.result_type(other, exact) == wanted else exact.to(wanted)


def _generator_for(given: torch.Generator | None, is_captured: bool) -> torch.Generator:
    """Make a request's seed repeat its numbers, and leave the process's CPU generator alone."""
    if given is None or is_captured:
        return _generator
    return torch.Generator().manual_seed(hash((given.initial_seed(), given.get_offset())) % _SEEDS)
