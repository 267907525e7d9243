"""Write a model as an ONNX graph of standard operators. It needs the extra `onnx`."""

from svm_models.onnx.checking import check_graph, check_rounding
from svm_models.onnx.graph import OPSETS, append_model, input_graph
from svm_models.onnx.nodes import OnnxNodes

__all__ = ["OPSETS", "OnnxNodes", "append_model", "check_graph", "check_rounding", "input_graph"]
