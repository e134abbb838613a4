"""Runs the method that attends to earlier tokens, with packed weights and mocks for the rest."""

import ast
import builtins
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import MagicMock

from probe_kit import fault

package = Path(find_spec("vllm").origin).parent
module = ast.parse((package / "model_executor/layers/attention/mla_attention.py").read_bytes())
method = next(n for n in ast.walk(module) if getattr(n, "name", "") == "_compute_prefill_context")
names = {node.id: MagicMock() for node in ast.walk(method) if isinstance(node, ast.Name)}
names = {name: mock for name, mock in names.items() if name not in vars(builtins)}
exec(ast.unparse(method), names)

layer, metadata, packed = MagicMock(), MagicMock(), MagicMock(is_floating_point=False)
layer.kv_b_proj.weight.dtype = packed
layer.kv_b_proj.side_effect = StopIteration
metadata.prefill.chunked_context.seq_tot = [1]
with suppress(StopIteration):
    names[method.name](layer, MagicMock(), MagicMock(), metadata, MagicMock())

activations = metadata.prefill.chunked_context.workspace[0][0]
if activations.to.call_args.args[0] is packed:
    fault("the activations are cast to the integers that hold the packed weights")
