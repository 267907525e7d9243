"""Add inputs, nodes and their constants to an ONNX graph."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class OnnxNodes:
    """Appends to `graph`. The names that it makes up start with `prefix`."""

    graph: Any
    prefix: str

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Append a node, whose inputs are names or arrays, and return the name of its output."""
        from onnx import helper, numpy_helper

        own, names = f"{self.prefix}{len(self.graph.node)}", []
        for at, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{own}_{at}")
            if not isinstance(value, str):
                self.graph.initializer.append(numpy_helper.from_array(value, names[-1]))
        self.graph.node.append(helper.make_node(operator, names, [output or own], **attributes))
        return output or own

    def add_ml(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Append a node from ONNX's operators for classical machine learning."""
        return self.add(operator, *inputs, domain="ai.onnx.ml", **attributes)

    def add_input(self, name: str, element_type: int, width: int | None) -> str:
        """Declare a matrix with any number of rows, and return its name."""
        from onnx import helper

        self.graph.input.append(helper.make_tensor_value_info(name, element_type, [None, width]))
        return name
