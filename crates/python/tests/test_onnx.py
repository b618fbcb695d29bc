import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest


def encode_frame(frame, schema):
    """Builds the input as docs/files.md tells a user to."""
    inputs = []
    for feature in schema["features"]:
        column = frame[feature["name"]]
        if feature["kind"] == "category":
            for category in feature["categories"]:
                inputs.append(np.where(column.isna(), np.nan, column.astype(str) == category))
        elif feature["kind"] == "date":
            inputs.append((column - pd.Timestamp("1970-01-01")).dt.days)
        else:
            inputs.append(column)
    return np.column_stack(inputs).astype(np.float32)


@pytest.mark.parametrize(
    "arguments",
    [
        "--target kind --ignore price",
        "--target kind --ignore price --trainer backprop --epochs 50",
        "--target price --ignore kind --activation relu",
        "--target price,size --ignore kind --activation identity",
    ],
)
def test_onnxruntime_agrees_with_predict(arguments, frame, cli, predict, tmp_path):
    file, model, exported = tmp_path / "data.csv", tmp_path / "m.json", tmp_path / "m.onnx"
    frame.to_csv(file, index=False)
    cli("train", file, "--hidden", 5, "--save", model, *arguments.split())
    cli("export", model, "--onnx", exported)
    onnx.checker.check_model(exported, full_check=True)

    session = onnxruntime.InferenceSession(exported)
    metadata = session.get_modelmeta().custom_metadata_map
    metadata = {key: json.loads(value) for key, value in metadata.items()}
    inputs = encode_frame(frame, metadata["schema"])
    assert [i.shape for i in session.get_inputs()] == [["rows", len(metadata["inputs"])]]
    outputs, expected = session.run(None, {"inputs": inputs}), predict(model, file)
    if len(outputs) == 2:
        labels = np.array(metadata["outputs"])[outputs[1]]
        assert labels.tolist() == expected.pop("prediction").tolist()
    np.testing.assert_allclose(outputs[0], expected, atol=1e-4 * np.abs(outputs[0]).max())
