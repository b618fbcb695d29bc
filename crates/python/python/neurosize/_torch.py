"""A model as a PyTorch module. Only ``to_torch`` imports this, so PyTorch stays optional."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, fx, nn

from neurosize import _formula

_ACTIVATIONS = {"logistic": nn.Sigmoid, "tanh": nn.Tanh, "relu": nn.ReLU, "identity": nn.Identity}


def _register_formula(
    module: nn.Module, formula: Mapping[str, Any], dtype: torch.dtype, prefix: str = ""
) -> None:
    """Adds each table of ``formula`` as a buffer. Those of floats get the type ``dtype``."""
    for name, values in _formula.build_tables(formula).items():
        tensor = torch.tensor(values)
        module.register_buffer(
            prefix + name, tensor.to(dtype) if tensor.is_floating_point() else tensor
        )


def _encode_rows(rows: Tensor, table: dict[str, Tensor]) -> Tensor:
    encoded: Tensor = _formula.encode_rows(torch, rows, table, lambda z: z.float().type_as(z))
    return encoded


def _decode_targets(sums: Tensor, table: dict[str, Tensor]) -> Tensor:
    values: Tensor = _formula.decode_targets(torch, sums, table)
    return values


def _trace_formula(formula: Callable[[Tensor, dict[str, Tensor]], Tensor]) -> nn.Module:
    """The ``formula`` as plain tensor operations, which ``torch.jit.script`` can compile."""
    return fx.symbolic_trace(formula)


class Encoder(nn.Module):
    """From rows in the table's own units, with NaN where missing, to the network's inputs."""

    kept: list[int]

    def __init__(self, parts: Mapping[str, Any], offered: int, kept: list[int] | None) -> None:
        super().__init__()
        self.offered, self.kept = offered, kept or []
        self.needs_float64 = parts["interface"]["input_type"] == "float64"
        self.width = len(parts["interface"]["inputs"])
        _register_formula(self, parts["formula"], getattr(torch, parts["formula_type"]))
        self.formula = _trace_formula(_encode_rows)

    def forward(self, rows: Tensor) -> Tensor:
        table: dict[str, Tensor] = {}
        for name, buffer in self.named_buffers():
            table[name] = buffer
        if self.needs_float64 and rows.dtype == torch.float32:
            raise ValueError("the rows must be float64, as float32 has too few digits for a column")
        if len(self.kept) > 0 and rows.ndim == 2 and rows.shape[1] == self.offered:
            rows = rows[:, self.kept]
        if rows.ndim != 2 or rows.shape[1] != self.width:
            width, shape = self.width, list(rows.shape)
            raise ValueError(f"the rows must have {width} columns, but have the shape {shape}")
        encoded: Tensor = self.formula(rows.to(table["centres"].dtype), table)
        return encoded


class SizedMLP(nn.Module):
    """Probabilities, or the targets' values, for rows in the table's own units.

    ``network`` is a plain ``nn.Sequential`` on what ``encoder`` gives. Its outputs are logits, or
    sums that the ``target_*`` buffers turn into values: a link, a scaling and any bounds.
    """

    inputs: list[str]
    outputs: list[str]
    output: str
    class_costs: Tensor

    def __init__(self, parts: Mapping[str, Any], offered: int, kept: list[int] | None) -> None:
        super().__init__()
        self.inputs = parts["interface"]["inputs"]
        self.outputs = parts["interface"]["outputs"]
        self.output = parts["output"]
        self.encoder = Encoder(parts, offered, kept)
        layers = []
        for weights, biases in parts["layers"]:
            # The meta device draws no starting weights, which leaves the random stream alone.
            linear = nn.Linear(len(weights[0]), len(weights), device="meta")
            linear.weight = nn.Parameter(torch.tensor(weights))
            linear.bias = nn.Parameter(torch.tensor(biases))
            layers += [linear, _ACTIVATIONS[parts["activation"]]()]
        self.network = nn.Sequential(*layers[:-1])
        dtype = getattr(torch, parts["interface"]["output_type"])
        _register_formula(self, parts["targets"] or {}, dtype, "target_")
        self.decoder = _trace_formula(_decode_targets)
        costs = parts["class_costs"] or [1.0] * len(self.outputs)
        self.register_buffer("class_costs", torch.tensor(costs))

    def forward(self, rows: Tensor) -> Tensor:
        sums: Tensor = self.network(self.encoder(rows).to(self.class_costs.dtype))
        if self.output == "softmax":
            return sums.softmax(1)
        if self.output == "logistic":
            return nn.functional.logsigmoid(sums).softmax(1)
        table: dict[str, Tensor] = {}
        for name, buffer in self.named_buffers():
            table[name.replace("target_", "")] = buffer
        values: Tensor = self.decoder(sums, table)
        return values

    @torch.jit.export
    def classify(self, rows: Tensor) -> Tensor:
        """The index in ``outputs`` of each row's class: the highest probability times its cost."""
        if self.output == "linear":
            raise ValueError("classify needs a classifier, but the model is a regressor")
        return (self.forward(rows) * self.class_costs).argmax(1)
