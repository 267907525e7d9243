"""Add inputs, nodes, constants and loops to an ONNX graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

# Given a loop's own `OnnxNodes` and the names of its inputs, it returns those of its outputs.
Body = Callable[..., Sequence[str]]

_MATRIX = helper.make_tensor_type_proto(TensorProto.DOUBLE, [None, None])
_COUNT = helper.make_tensor_type_proto(TensorProto.INT64, [])
_FLAG = helper.make_tensor_type_proto(TensorProto.BOOL, [])


@dataclass(frozen=True)
class OnnxNodes:
    """Appends to `graph`. The names that it makes up start with `prefix`."""

    graph: Any
    prefix: str

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Append a node, whose inputs are names or constants, and return the name of its output."""
        own, names = f"{self.prefix}{len(self.graph.node)}", []
        for at, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{own}_{at}")
            if not isinstance(value, str):
                self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), names[-1]))
        self.graph.node.append(helper.make_node(operator, names, [output or own], **attributes))
        return output or own

    def add_ml(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Append a node from ONNX's operators for classical machine learning."""
        return self.add(operator, *inputs, domain="ai.onnx.ml", **attributes)

    def add_input(self, name: str, element_type: int, width: int | None) -> str:
        """Declare a matrix with any number of rows, and return its name."""
        self.graph.input.append(helper.make_tensor_value_info(name, element_type, [None, width]))
        return name

    def scan(self, body: Body, states: Sequence[str], stacks: Sequence[Any]) -> list[str]:
        """Run `body(nodes, *states, *matrices)` for each matrix of the stacks, all of float64.

        It returns the new states, and then any further matrices, which come back stacked.
        """
        graph = self._subgraph(body, [_MATRIX] * (len(states) + len(stacks)))
        first = self.add("Scan", *states, *stacks, body=graph, num_scan_inputs=len(stacks))
        others = [f"{first}_output{at}" for at in range(1, len(graph.output))]
        self.graph.node[-1].output.extend(others)
        return [first, *others]

    def repeat(self, body: Body, state: str, most: int) -> str:
        """Run `go_on, matrix = body(nodes, matrix)` until it says to stop, or `most` times."""
        graph = self._subgraph(
            lambda nodes, _count, _flag, matrix: body(nodes, matrix), [_COUNT, _FLAG, _MATRIX]
        )
        graph.output[0].type.CopyFrom(_FLAG)
        return self.add("Loop", most, True, state, body=graph)

    def _subgraph(self, body: Body, input_types: Sequence[Any]) -> Any:
        prefix = f"{self.prefix}{len(self.graph.node)}/"
        names = [f"{prefix}input{at}" for at in range(len(input_types))]
        inputs = list(map(helper.make_value_info, names, input_types))
        graph = helper.make_graph([], prefix, inputs, [])
        for name in body(OnnxNodes(graph, prefix), *names):
            graph.output.append(helper.make_value_info(name, _MATRIX))
        return graph
